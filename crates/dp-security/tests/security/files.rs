use std::fs;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use dp_security::{
    Credentials, CredentialsError, CredentialsErrorKind, CredentialsResolver,
    DirectoryCredentialsResolver, FileCredentialsResolver,
};

use crate::pairs;

async fn read(bytes: impl AsRef<[u8]>) -> Result<Arc<Credentials>, CredentialsError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("login.properties");
    fs::write(&path, bytes).unwrap();
    FileCredentialsResolver::new(path).resolve().await
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[tokio::test]
async fn every_way_of_saving_gives_the_same_credentials() {
    let clean = "username=alice\npassword=pä§ 🔑\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 11] = [
        clean.into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r").into(),
        windows.clone().into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        "username=alice\npassword=p\\u00e4\\u00A7\\ \\ud83d\\udd11".into(),
        "# login \\\n  USER_NAME : alice\n! note\n\n\tPassWord  pä§ 🔑".into(),
        "username=old\r\nuser-name = al\\\r\n    ice\r\npassword=pä§ 🔑".into(),
        "[default]\nusername = alice\npassword = pä§ 🔑\n".into(),
        r#" {"Username": "alice", "password": "pä§ 🔑", "token": null}"#.into(),
    ];
    for bytes in saved {
        let credentials = read(&bytes).await.unwrap();
        assert_eq!(
            pairs(&credentials),
            [("password", "pä§ 🔑"), ("username", "alice")],
            "{bytes:?}"
        );
    }
}

#[tokio::test]
async fn values_follow_javas_rules() {
    let text = "a=x\\ty\\n\nb\\=\\:c==d#e \nbare\nquoted=\"q\"\nlost=p\\w\nkept=p\\\\\nlast=z\\";
    let expected = [
        ("a", "x\ty\n"),
        ("b=:c", "=d#e "),
        ("bare", ""),
        ("kept", "p\\"),
        ("last", "z"),
        ("lost", "pw"),
        ("quoted", "\"q\""),
    ];
    assert_eq!(pairs(&read(text).await.unwrap()), expected);
}

#[tokio::test]
async fn aws_names_are_well_known_keys() {
    let text = "AWS_ACCESS_KEY_ID=a\naws_secret_access_key=s\nAws-Session-Token=t\nMy_Key=m";
    let expected = [("My_Key", "m"), ("accessKey", "a"), ("secretKey", "s"), ("sessionToken", "t")];
    assert_eq!(pairs(&read(text).await.unwrap()), expected);
}

#[tokio::test]
async fn vaults_older_name_for_a_session_token_is_known() {
    let credentials = read(r#"{"access_key": "a", "security_token": "t"}"#).await.unwrap();
    assert_eq!(pairs(&credentials), [("accessKey", "a"), ("sessionToken", "t")]);
}

#[tokio::test]
async fn a_file_states_its_expiry() {
    for line in [
        "expiresOn=1893456000000",
        "expires_at=1893456000 ",
        "Expiration=2030-01-01T00:00:00Z",
        "expires-on=2030-01-01 02\\:00\\:00+02\\:00",
    ] {
        let credentials = read(format!("token=t\n{line}")).await.unwrap();
        assert_eq!(
            credentials.expires_on(),
            Some(UNIX_EPOCH + Duration::from_secs(1_893_456_000)),
            "{line}"
        );
        assert_eq!(pairs(&credentials), [("token", "t")]);
    }
}

#[tokio::test]
async fn a_bad_file_is_named_with_its_cause_and_no_value() {
    let cases: [(Vec<u8>, &str); 10] = [
        (b"password=hunter2\xe4".into(), "not valid UTF-8"),
        (utf16("password=hunter2", u16::to_le_bytes), "UTF-16 with no byte-order mark"),
        ("a=b\npassword=hunter2\\users".into(), "line 2 has a malformed \\u escape"),
        ("password=hunter2\\ud83d".into(), "line 1 has a malformed \\u escape"),
        ("[a]\npassword=hunter2\n[b]\npassword=x".into(), "line 3 starts a second [section]"),
        ("export PASSWORD=hunter2".into(), "shell syntax"),
        ("{\"password\": hunter2}".into(), "not a valid JSON object"),
        ("password=hunter2\nexpiresOn=2030-01-01T00:00:00".into(), "not a time with a zone"),
        ("# hunter2\n".into(), "empty"),
        ("password=hunter2\n".repeat(70_000).into(), "limit of 1 MiB"),
    ];
    for (bytes, cause) in cases {
        let error = read(bytes).await.unwrap_err();
        let text = format!("{error} {error:?}");
        assert_eq!(error.kind(), CredentialsErrorKind::Invalid);
        assert!(text.contains("login.properties") && text.contains(cause), "{text}");
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[tokio::test]
async fn a_bare_secret_is_not_printed_as_a_key_name() {
    for text in ["hunter2\n", "hunter2==\n", "hunter2 horse battery\n", "hunter2=x", "hunter:2"] {
        let credentials = read(text).await.unwrap();
        let shown = format!("{credentials:?} {}", credentials.require("password").unwrap_err());
        assert!(!shown.contains("hunter") && shown.contains("not key=value"), "{shown}");
    }
}

#[tokio::test]
async fn a_swallowed_backslash_is_a_refusal_hint() {
    let hints = read("username=CORP\\alice\npassword=a\\\\b").await.unwrap().refusal_hints();
    assert_eq!(hints.len(), 1);
    assert!(hints[0].starts_with("`username` has a backslash"));
}

#[tokio::test]
async fn any_value_survives_escaping_as_java_stores_it() {
    let mut random = fastrand::Rng::with_seed(2);
    let alphabet: Vec<char> = "ab \t\r\n\x0c\\=:#!\"uä€🔑".chars().collect();
    for _ in 0..300 {
        let value: String =
            (0..random.usize(..12)).map(|_| *random.choice(&alphabet).unwrap()).collect();
        let escaped: String = value
            .encode_utf16()
            .map(|unit| match u8::try_from(unit).map(char::from) {
                Ok(c @ (' ' | '\\' | '=' | ':' | '#' | '!')) => format!("\\{c}"),
                Ok(c) if c.is_ascii_graphic() => c.to_string(),
                _ => format!("\\u{unit:04X}"),
            })
            .collect();
        let credentials = read(format!("password={escaped}\r\ntoken=t")).await.unwrap();
        assert_eq!(pairs(&credentials), [("password", value.as_str()), ("token", "t")]);
    }
}

#[tokio::test]
async fn a_change_is_seen_when_size_and_time_stay_equal() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("password");
    let resolver = FileCredentialsResolver::new(&path).with_single_key("password");
    for (content, value) in [("a=b \r\n", "a=b "), ("c=d\n\r\n", "c=d\n")] {
        fs::write(&path, content).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
        assert_eq!(pairs(&resolver.resolve().await.unwrap()), [("password", value)]);
    }
}

#[tokio::test]
async fn a_file_that_went_away_has_failed_but_one_never_seen_is_not_configured() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("login");
    let resolver = FileCredentialsResolver::new(&path);
    assert_eq!(resolver.resolve().await.unwrap_err().kind(), CredentialsErrorKind::NotConfigured);
    fs::write(&path, "token=t").unwrap();
    resolver.resolve().await.unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(resolver.resolve().await.unwrap_err().kind(), CredentialsErrorKind::Failed);
}

#[tokio::test]
async fn a_directory_gives_one_key_for_each_file() {
    let folder = tempfile::tempdir().unwrap();
    let all = DirectoryCredentialsResolver::new(folder.path());
    assert_eq!(all.resolve().await.unwrap_err().kind(), CredentialsErrorKind::NotConfigured);
    fs::create_dir(folder.path().join("nested")).unwrap();
    for (name, content) in
        [("USERNAME", "alice\n"), ("db_pw", "p\r\n"), (".hidden", "x"), ("expiresOn", "9")]
    {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let credentials = all.resolve().await.unwrap();
    assert_eq!(pairs(&credentials), [("db_pw", "p"), ("username", "alice")]);
    assert_eq!(credentials.expires_on(), Some(UNIX_EPOCH + Duration::from_secs(9)));

    fs::write(folder.path().join("keystore"), b"\xfe\xed\xfe\xed").unwrap();
    assert!(
        all.resolve().await.unwrap_err().to_string().contains("file keystore: it is not valid")
    );
    let mapped = all.map("password", "db_pw");
    assert_eq!(pairs(&mapped.resolve().await.unwrap()), [("password", "p")]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_kubernetes_swap_never_mixes_two_versions() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_owned();
    let publish = move |version: u32| {
        let set = format!("..v{version}");
        fs::create_dir(root.join(&set)).unwrap();
        for key in ["accessKey", "secretKey"] {
            fs::write(root.join(&set).join(key), version.to_string()).unwrap();
            let _ = symlink(format!("..data/{key}"), root.join(key));
        }
        symlink(&set, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
        let _ = fs::remove_dir_all(root.join(format!("..v{}", version - 1)));
        std::thread::sleep(Duration::from_millis(1));
    };
    publish(1);
    let kubelet = std::thread::spawn(move || (2..=300).for_each(publish));

    let resolver = DirectoryCredentialsResolver::new(folder.path());
    while !kubelet.is_finished() {
        let credentials = resolver.resolve().await.unwrap();
        assert_eq!(
            credentials.require("accessKey").unwrap(),
            credentials.require("secretKey").unwrap()
        );
    }
    kubelet.join().unwrap();
    assert_eq!(resolver.resolve().await.unwrap().get("secretKey"), Some("300"));
}

#[tokio::test]
async fn a_file_in_another_format_is_refused_with_its_cause() {
    let json = "{\n  \"password\": \"hunter2\"\n}\n";
    let key = "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n";
    for (text, cause) in [
        (format!("// the partner\n{json}"), "line 2 is JSON"),
        (format!("# the partner\n{json}"), "line 2 is JSON"),
        (format!("/* the\n partner */\n{json}"), "line 3 is JSON"),
        (format!("/* the partner */ {json}"), "line 1 is JSON"),
        (r#"/* note */ {"password": "hunter2"}"#.into(), "line 1 is JSON"),
        (format!("Warning: an update is available\n{json}"), "line 2 is JSON"),
        (format!("```json\n{json}```"), "line 2 is JSON"),
        (r#"[{"password": "hunter2"}]"#.into(), "line 1 is JSON"),
        (r#""password": "hunter2","#.into(), "line 1 is JSON"),
        (r#"{"Credentials": {"SecretAccessKey": "hunter2"}}"#.into(), "inside `Credentials`"),
        (r#"{"data": {"data": {"password": "hunter2"}}}"#.into(), "inside `data`"),
        (r#"{"token": "hunter2", "password": 1.10}"#.into(), "`password` is not text"),
        (r#"{"password": "hunter2", "Password": "other"}"#.into(), "`password` twice"),
        (r#"{"password ": "hunter2"}"#.into(), "around the key `password`"),
        ("\"password\" = hunter2".into(), "around the key `password`"),
        ("username=a\n\u{feff}password=hunter2".into(), "around the key `password`"),
        ("password\u{a0}=\u{a0}hunter2".into(), "around the key `password`"),
        ("set PASSWORD=hunter2".into(), "shell syntax"),
        ("$env:PASSWORD = 'hunter2'".into(), "shell syntax"),
        (key.into(), "line 1 is part of a PEM block"),
        (format!("privateKey={key}"), "line 3 is part of a PEM block"),
        ("[a] # test\npassword=hunter2\n[b] ; live\npassword=x".into(), "second [section]"),
        ("password=hunter2\n[other]\npassword=x".into(), "second [section]"),
        ("test:\n  password: hunter2\nlive:\n  password: x".into(), "line 4 is YAML"),
        ("password: |\n  hunter2".into(), "line 1 is YAML"),
        ("expiresOn=2030-01-01T00:00:00Z".into(), "only an expiry"),
    ] {
        let error = read(&text).await.expect_err(&text).to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{text}: {error}");
    }
}

#[tokio::test]
async fn a_comment_in_another_style_is_no_key() {
    let credentials = read("// password=old\n;token=old\npassword=new").await.unwrap();
    assert_eq!(pairs(&credentials), [("password", "new")]);
}

#[tokio::test]
async fn a_service_accounts_key_may_be_a_nested_object() {
    let credentials = read(r#"{"serviceAccountKey": {"private_key": "k"}}"#).await.unwrap();
    assert_eq!(pairs(&credentials), [("serviceAccountKey", r#"{"private_key":"k"}"#)]);
}
