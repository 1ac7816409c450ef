use dp_fs::ErrorKind;

use crate::Fixture;
use crate::support::{assert_holds, connect, failure, paths};

const AWKWARD: &[&str] = &[
    "two  spaces",
    " leading space",
    "trailing space ",
    "a+b",
    "100%25 %zz",
    "q?x=1&y=2#z",
    "it's \"quoted\"",
    "back\\slash",
    "<tag>&amp;",
    "star*[a]{b}",
    "-rf",
    "~tilde",
    "$HOME;`id`",
    "co:lon,=@",
    "a -> b",
    "...",
    ".dot",
    "tab\there",
    "bell\u{7}\u{7f}",
    "größe 日本語 🔑",
];

pub async fn awkward_names_round_trip(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let long = "n".repeat(200);
    for (number, name) in AWKWARD.iter().copied().chain([long.as_str()]).enumerate() {
        let (top, folder) = (number.to_string(), format!("{number}/{name}"));
        let (file, copy, moved) =
            (format!("{folder}/{name}"), format!("{folder}/copy"), format!("{folder}/moved"));
        if !fixture.accepts_name(name) {
            assert_eq!(
                failure(connection.put(&file, name.to_owned()).await),
                ErrorKind::InvalidName,
                "{name:?}"
            );
            continue;
        }
        connection.put(&file, name.to_owned()).await.unwrap();
        assert_eq!(paths(connection.list(&top)).await, [format!("{folder}/")]);
        assert_eq!(paths(connection.list(&folder)).await, [file.as_str()]);
        assert_eq!(connection.stat(&file).await.unwrap().size, name.len() as u64);

        connection.copy(&file, &copy).await.unwrap();
        connection.rename(&file, &moved).await.unwrap();
        connection.rename(&copy, &file).await.unwrap();
        assert_holds(&connection, &file, name).await;
        let doomed = [file.parse().unwrap(), copy.parse().unwrap()];
        connection.delete_batch(&doomed).await.into_iter().for_each(Result::unwrap);
        assert_eq!(paths(connection.list(&folder)).await, [moved]);
    }
}

pub async fn unsafe_paths_are_refused(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    connection.put("victim", "safe").await.unwrap();
    let with_root = [dp_fs::FilePath::ROOT, "absent".parse().unwrap()];
    assert_eq!(
        failure(connection.delete_batch(&with_root).await.remove(0)),
        ErrorKind::IsADirectory
    );
    for path in ["../outside", "a/../../outside", "a\r\nDELE victim", "a\nb", "a\0b"] {
        let refusals = [
            failure(connection.put(path, "x").await),
            failure(connection.read(path).await),
            failure(connection.stat(path).await),
            failure(connection.list(path).entries().await),
            failure(connection.mkdir(path).await),
            failure(connection.delete(path).await),
            failure(connection.rename("victim", path).await),
            failure(connection.copy("victim", path).await),
        ];
        assert_eq!(refusals, [ErrorKind::InvalidName; 8], "{path:?}");
    }
    assert_eq!(failure(connection.put("", "x").await), ErrorKind::IsADirectory);
    assert_eq!(paths(connection.list("")).await, ["victim"]);
}
