"""Prints botocore's access key before a rotation, just after it, and five minutes later.

The argument is the credentials file behind the profile's `credential_process`.
"""

import importlib
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

credentials = importlib.import_module("botocore.session").Session().get_credentials()
print(credentials.get_frozen_credentials().access_key)
Path(sys.argv[1]).write_text("accessKey=second\nsecretKey=new", "utf-8")
print(credentials.get_frozen_credentials().access_key)
credentials._time_fetcher = lambda: datetime.now(UTC) + timedelta(minutes=5)
print(credentials.get_frozen_credentials().access_key)
