use dp_testkit::assert_linear;
use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::*;

const ROUNDS: usize = 2000;

fn text_of(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| *random.choice(pieces).unwrap()).collect()
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn options_of(jdbc: &str) -> PgConnectOptions {
    let login = Credentials::of([(Credentials::USERNAME, "me")]);
    PostgresUrl::from_jdbc(jdbc).unwrap().options(&login).unwrap()
}

#[test]
fn the_drivers_own_parser_reads_the_same_address() {
    let read = |options: &PgConnectOptions| {
        let names = (options.get_host(), options.get_database(), options.get_application_name());
        format!("{names:?} {} {:?}", options.get_port(), options.get_ssl_mode())
    };
    let mut random = Rng::with_seed(31);
    for _ in 0..ROUNDS {
        let host = random.choice(["db", "db-1.example.test", "127.0.0.1", "[::1]", "a_b"]).unwrap();
        let mut name = || {
            encoded(&format!("a{}", text_of(&mut random, &["b", "Z", "7", "é", "-", ".", " "], 6)))
        };
        let (database, application) = (name(), name());
        let mode =
            random.choice(["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]);
        let address =
            format!("postgresql://{host}:{}/{database}?sslmode={}", random.u16(1..), mode.unwrap());
        let theirs = format!("{address}&application_name={application}").parse().unwrap();
        let ours = options_of(&format!("jdbc:{address}&ApplicationName={application}"));
        assert_eq!(read(&ours), read(&theirs));
    }
}

#[test]
fn any_login_survives_the_operators_url_and_is_not_printed() {
    let mut random = Rng::with_seed(32);
    let pieces = ["x", "@", ":", "/", "?", "#", "%", "%41", "+", " ", "&", "=", "é", "\\"];
    for _ in 0..ROUNDS {
        let (user, password) = (text_of(&mut random, &pieces, 5), text_of(&mut random, &pieces, 9));
        let (name, secret) = (encoded(&user), encoded(&password));
        for text in [
            format!("postgres://{name}:{secret}@db/lake\n"),
            format!("postgresql://db:5432/lake?user={name}&password={secret}"),
        ] {
            let (url, login) = PostgresUrl::from_operator(&text).unwrap();
            assert_eq!(
                Vec::from_iter(login.iter()),
                [("password", &*password), ("username", &*user)]
            );
            assert_eq!(url.to_string(), "db:5432/lake");
        }
    }
}

#[test]
fn sslmode_decides_wherever_ssl_stands() {
    for (query, mode) in [
        ("", "Prefer"),
        ("ssl", "VerifyFull"),
        ("ssl=true&ssl=false", "Prefer"),
        ("ssl=true&sslmode=prefer", "Prefer"),
        ("sslmode=prefer&ssl=true", "Prefer"),
        ("sslmode=require&ssl=false", "Require"),
    ] {
        let options = options_of(&format!("jdbc:postgresql://db/lake?{query}"));
        assert_eq!(format!("{:?}", options.get_ssl_mode()), mode, "{query}");
    }
}

#[test]
fn a_schema_has_one_spelling() {
    let url = PostgresUrl::from_jdbc("jdbc:postgresql://db/lake?currentSchema=Sales").unwrap();
    assert_eq!(url.schema(), "sales");
}

#[test]
fn any_text_is_refused_unrepeated_or_has_no_login_and_prints_as_an_equal_address() {
    const LOGIN: &str = "password=hunter2";
    let pieces = [
        "db", "/a", "/", "/..", ":9", ":", "@", "?", "&", ";", "#", "%", "%2F", "\n", "[", "ssl",
        LOGIN,
    ];
    let (mut random, mut accepted) = (Rng::with_seed(33), 0);
    for _ in 0..20 * ROUNDS {
        let text = format!("jdbc:postgresql://db{}", text_of(&mut random, &pieces, 5));
        match PostgresUrl::from_jdbc(&text) {
            Ok(url) => {
                accepted += 1;
                let again = PostgresUrl::from_jdbc(&format!("jdbc:postgresql://{url}")).unwrap();
                assert_eq!(again.to_string(), url.to_string());
                assert!(!text.contains(LOGIN) && !text.contains('\n'), "{text:?}");
            }
            Err(error) => assert!(!error.to_string().contains("hunter2"), "{error}"),
        }
        let by_operator = PostgresUrl::from_operator(&text["jdbc:".len()..]);
        assert!(!format!("{by_operator:?}").contains("hunter2"), "{text:?}");
    }
    assert!(accepted > 200, "{accepted}");
}

#[test]
fn a_url_has_a_limit_and_takes_linear_time_within_it() {
    const START: &str = "jdbc:postgresql://db/lake?";
    let url = |filler: &str, size: usize| {
        START.to_owned() + &filler.repeat((size - START.len()) / filler.len())
    };
    PostgresUrl::from_jdbc(&url("&", LONGEST_URL)).unwrap();
    let too_long = url("&", LONGEST_URL + 1);
    for refusal in [
        PostgresUrl::from_jdbc(&too_long).unwrap_err(),
        PostgresUrl::from_operator(&too_long).unwrap_err(),
    ] {
        assert!(refusal.to_string().contains("at most 8192 bytes"), "{refusal}");
    }
    for filler in ["ssl&", "%41", "é", "/.."] {
        assert_linear(LONGEST_URL, |size| url(filler, size), |text| PostgresUrl::from_jdbc(text));
    }
}
