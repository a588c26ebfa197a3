use proptest::prelude::*;

use super::*;

const KEY: &str = "sk-live-9fQ2xLm7Zp4Rt8Vb1Nc6Hd3K";

fn masker(variables: &[(&str, &str)]) -> Masker {
    let mut secrets = Secrets::default();
    variables.iter().for_each(|(name, value)| secrets.add_variable(name, value));
    secrets.masker()
}

#[test]
fn a_secret_is_known_by_its_name_its_look_or_its_place() {
    for (name, value, shown) in [
        ("ANTHROPIC_API_KEY", KEY, "[secret:ANTHROPIC_API_KEY]"),
        ("PGPASSWORD", "hunter2", "[secret:PGPASSWORD]"),
        ("clientSecret", "correct horse battery", "[secret:clientSecret]"),
        ("ANYTHING", KEY, "[secret:ANYTHING]"),
        ("DB_URL", "postgres://app:p4ss-w0rd@db/shop", "postgres://app:[secret:DB_URL]@db/shop"),
        ("FEED", "https://example.com/a?b=1&token=abcdef99", "https://example.com/a?b=1&token=[secret:FEED]"),
    ] {
        assert_eq!(masker(&[(name, value)]).text(&format!("got '{value}'")), format!("got '{shown}'"));
    }
}

#[test]
fn ordinary_values_are_no_secrets() {
    let ordinary = [
        ("SSH_AUTH_SOCK", "/tmp/ssh-x/agent.1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/dev/key.json"),
        ("GIT_AUTHOR_NAME", "Some Body"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("MAX_THINKING_TOKENS", "128000"),
        ("DB_PASSWORD", "postgres"),
        ("DB_URL", "postgres://shopping:shopping@db/shop"),
        ("KEYBOARD", "colemak"),
        ("GITHUB_SHA", "8390aca7f46cf7ec6d0e78390aca7f46cf7ec6d0"),
    ];
    for variable in ordinary {
        assert!(masker(&[variable]).is_empty(), "{variable:?}");
    }
}

#[test]
fn a_short_password_does_not_garble_a_test_name() {
    let masked = masker(&[("DB_PASS", "swordfish")]).text("test_swordfish: \x1b[31mswordfish\x1b[0m").into_owned();
    assert_eq!(masked, "test_swordfish: \x1b[31m[secret:DB_PASS]\x1b[0m");
}

#[test]
fn a_secret_is_found_shortened_escaped_or_overlapping() {
    let masker = masker(&[("A_KEY", KEY), ("B_KEY", r#"pa"ss\word-1"#), ("C_KEY", "word-1-and-more")]);
    assert_eq!(masker.text("'sk-live-9fQ2...t8Vb1Nc6Hd3K'"), "'[secret:A_KEY]...[secret:A_KEY]'");
    assert_eq!(masker.text(r#"{"a": "pa\"ss\\word-1"}"#), r#"{"a": "[secret:B_KEY]"}"#);
    assert_eq!(masker.text(r#"pa"ss\word-1-and-more!"#), "[secret:B_KEY]!");
}

#[test]
fn copied_files_give_up_their_secrets_and_keep_their_settings() {
    let mut secrets = Secrets::default();
    let env = "\u{feff}export DB_PASSWORD=\"open sesame\" # note\r\nSTRIPE=Zx81Kq0Pw7Lm2Vn5\r\nAPP_ENV=development\r\n\
               BUCKET=shop-uploads-2024\r\n";
    secrets.add_file(".env", env);
    secrets.add_file(".npmrc", "//example.com/:_authToken=abc-def-ghi");
    secrets.add_file("db.yml", "test:\n  password: 'tr0ub=dor'\n  host: db.internal");
    secrets.add_file("gcp.json", r#"{"private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n"}"#);
    secrets.add_file("master.key", "0f3a9c1e7b5d2f48a6c0\n");
    let masker = secrets.masker();
    for secret in
        ["open sesame", "Zx81Kq0Pw7Lm2Vn5", "abc-def-ghi", "tr0ub=dor", "MIIEvQIBADANBgkq", "0f3a9c1e7b5d2f48a6c0"]
    {
        assert!(masker.text(secret).starts_with("[secret:"), "{secret}");
    }
    let settings = "development shop-uploads-2024 db.internal";
    assert_eq!(masker.text(settings), settings);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn how_output_is_chunked_makes_no_difference(size in 1usize..70, gap in 0usize..40, lines: bool) {
        let masker = masker(&[("A_KEY", KEY)]);
        let output = format!("{}{KEY}{}", "x".repeat(gap), if lines { "\n" } else { " " }).repeat(if lines { 9 } else { 2200 });
        let mut stream = MaskedStream::new(masker.into());
        let mut masked: Vec<u8> = output.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk).into_owned()).collect();
        masked.extend(stream.finish());
        prop_assert_eq!(masked, output.replace(KEY, "[secret:A_KEY]").into_bytes());
    }
}
