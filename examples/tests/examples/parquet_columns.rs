use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use dp_testkit::{Direction, Proxy, SftpServer, pattern};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::{example, run_example};

const ROWS: usize = 20_000;

/// Four row groups under Snappy, with a wide column between the two narrow ones.
fn trades() -> Vec<u8> {
    let symbols = (0..ROWS).map(|row| format!("S{}", row % 100));
    let columns: [(_, ArrayRef); 3] = [
        ("symbol", Arc::new(StringArray::from_iter_values(symbols))),
        ("note", Arc::new(BinaryArray::from_iter_values(pattern(1, ROWS * 400).chunks(400)))),
        ("cents", Arc::new(Int64Array::from_iter_values((0..).step_by(5).take(ROWS)))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(ROWS / 4));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn openssh_sends_little_more_than_the_chosen_columns() {
    let (server, home, file) = (SftpServer::openssh(), tempfile::tempdir().unwrap(), trades());
    server.put("outbox/trades.parquet", &file);
    let proxy = Proxy::start(server.port());
    let known_hosts = fs::read_to_string(server.known_hosts()).unwrap();
    let [direct, proxied] = [server.port(), proxy.port()].map(|port| format!("]:{port} "));
    fs::create_dir(home.path().join(".ssh")).unwrap();
    fs::write(home.path().join(".ssh/known_hosts"), known_hosts.replace(&direct, &proxied))
        .unwrap();

    let mut command = example("parquet_over_sftp");
    command.env("HOME", home.path()).env("SFTP_PASSWORD", server.password());
    command.args(["127.0.0.1", &proxy.port().to_string(), "alice", "outbox/trades.parquet"]);
    let printed = run_example(command.args(["symbol", "cents"]));
    for expected in ["Read 20000 rows.", "\"S99\"", " 99995,"] {
        assert!(printed.contains(expected), "{printed}");
    }
    let (fetched, size) = (proxy.forwarded(Direction::ToClient), file.len() as u64);
    println!("the server sent {fetched} bytes for a file of {size}");
    assert!(fetched < size / 20, "{fetched} of {size}");
}
