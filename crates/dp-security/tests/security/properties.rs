//! The properties parser against Java's, against noise, and at its limit.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use dp_security::store::Fields;
use dp_security::{Credentials, CredentialsError};
use dp_testkit::assert_linear;
use fastrand::Rng;

const LIMIT: usize = 1024 * 1024;
/// `Fields` wants one key that it knows.
const START: &str = "token=t\n";

fn read(text: impl AsRef<[u8]>) -> Result<Credentials, CredentialsError> {
    Fields::new().read(text.as_ref())
}

fn random_file(random: &mut Rng) -> String {
    let pieces = [
        "a",
        "b",
        "t",
        "n",
        "é",
        "🔑",
        " ",
        "\t",
        "\x0c",
        "=",
        "=",
        ":",
        "#",
        "!",
        "\\",
        "\\",
        "\\\\",
        "\n",
        "\n",
        "\r",
        "\r\n",
        "\\\n",
        "\\\r\n",
        "\\u00e9",
        "a\\ud83d\\udd11",
        "\\u",
    ];
    let body: String = (0..random.usize(..14)).map(|_| random.choice(pieces).unwrap()).collect();
    // Versions of Java differ on a file that ends in the middle of a line.
    format!("{START}{body}\n\n")
}

#[test]
#[ignore = "needs Hadoop's Java, with its compiler: cargo xtask test"]
fn hadoops_java_reads_the_same_keys_and_values() {
    let mut random = Rng::with_seed(41);
    let texts: Vec<String> = (0..20_000).map(|_| random_file(&mut random)).collect();
    let all = tempfile::NamedTempFile::new().unwrap();
    fs::write(&all, texts.join("\0")).unwrap();
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/security/ReadProperties.java");
    let output = Command::new("java").arg(program).arg(all.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let answers: Vec<&str> = str::from_utf8(&output.stdout).unwrap().lines().collect();
    assert_eq!(answers.len(), texts.len());
    let text_of = |bytes: Vec<i8>| {
        String::from_utf8(bytes.into_iter().map(i8::cast_unsigned).collect()).unwrap()
    };
    for (text, answer) in texts.iter().zip(answers) {
        let theirs: Option<Vec<(Vec<i8>, Vec<i8>)>> = serde_json::from_str(answer).unwrap();
        let theirs: Option<BTreeMap<_, _>> = theirs.map(|pairs| {
            pairs.into_iter().map(|(key, value)| (text_of(key), text_of(value))).collect()
        });
        let ours = read(text).ok().map(|read| {
            read.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
        });
        assert_eq!(ours, theirs, "{text:?}");
    }
}

#[test]
fn a_comment_after_a_lone_backslash_is_a_comment() {
    assert_eq!(read("token=t\n\\\n#password=old\n").unwrap().key_names(), "token");
}

#[test]
fn damaged_bytes_are_read_or_refused_and_no_value_is_printed() {
    let mut random = Rng::with_seed(42);
    let samples = ["[a]\nusername=alice\npassword=hunter2\n", r#"{"token": "hunter2", "a": [1]}"#];
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut bytes = random.choice(samples).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[position] = random.u8(..),
                1 => bytes.insert(position, *random.choice(b"\\u\r\n\"[{ ").unwrap()),
                _ => bytes.truncate(position + 1),
            }
        }
        let outcome = read(&bytes);
        accepted += usize::from(outcome.is_ok());
        assert!(!format!("{outcome:?}").contains("hunter2"), "{}", bytes.escape_ascii());
    }
    assert!((2000..18_000).contains(&accepted), "{accepted}");
}

#[test]
fn a_password_beside_a_bare_name_is_not_printed_as_a_key() {
    for text in ["alice\nhunter:2\n", "alice\nhunter=2\n", "hunter: 2\nalice"] {
        let read = read(format!("{text}\n{START}")).unwrap();
        assert!(
            !read.key_names().contains("hunter") && read.key_names().contains("token"),
            "{read}"
        );
    }
}

#[test]
fn a_file_has_a_limit_and_takes_linear_time_within_it() {
    let file = |filler: &str, size: usize| {
        START.to_owned() + &filler.repeat((size - START.len()) / filler.len())
    };
    assert_eq!(read(file("#", LIMIT)).unwrap().get("token"), Some("t"));
    assert!(read(file("#", LIMIT + 1)).unwrap_err().to_string().contains("limit of 1 MiB"));

    for filler in ["\\", "a\\\n", "\\\\\\\n", "\r", "_", "\\u0041"] {
        assert_linear(LIMIT / 4, |size| file(filler, size), |text| read(text).unwrap());
    }
    let many_keys = |size| {
        START.to_owned() + &(0..size / 10).map(|key| format!("k{key}=v\n")).collect::<String>()
    };
    assert_linear(LIMIT / 8, many_keys, |text| read(text).unwrap().key_names());
}

#[cfg(unix)]
#[tokio::test]
async fn an_endless_file_is_refused() {
    use dp_security::{CredentialsResolver, FileCredentialsResolver};

    let refusal = FileCredentialsResolver::new("/dev/zero").resolve().await.unwrap_err();
    assert!(refusal.to_string().contains("limit of 1 MiB"), "{refusal}");
}
