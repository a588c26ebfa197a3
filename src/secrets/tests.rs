use proptest::prelude::*;

use super::*;

const KEY: &str = "sk-live-9fQ2xLm7Zp4Rt8Vb1Nc6Hd3K";

fn masker(variables: &[(&str, &str)]) -> Masker {
    let mut secrets = Secrets::default();
    variables.iter().for_each(|(name, value)| secrets.add_variable(name, value));
    secrets.masker("")
}

#[test]
fn a_secret_is_known_by_its_name_its_look_or_its_place() {
    for (name, value, shown) in [
        ("ANTHROPIC_API_KEY", KEY, "[secret:ANTHROPIC_API_KEY]"),
        ("PGPASSWORD", "hunter2", "[secret:PGPASSWORD]"),
        ("clientSecret", "correct horse battery", "[secret:clientSecret]"),
        ("ANYTHING", KEY, "[secret:ANYTHING]"),
        ("DB_URL", "postgres://app:p4ss-w0rd@db/shop", "postgres://app:[secret:DB_URL]@db/shop"),
        ("ODBC", "Server=db;Uid=app;Pwd=plum-otter;", "Server=db;Uid=app;Pwd=[secret:ODBC];"),
        ("DATABASE", "host=db password='plum otter' port=1", "host=db password='[secret:DATABASE]' port=1"),
        ("JAVA_OPTS", "-Xmx2g -Ddb.password=plum-otter", "-Xmx2g -Ddb.password=[secret:JAVA_OPTS]"),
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
        ("TOKENIZER", "sentencepiece"),
        ("TOKEN_ENCODING", "cl100k_base"),
        ("PASSWORD_HASHER", "argon2id"),
        ("PRIMARY_KEY", "customer_id"),
        ("SECRETARY", "Miss Lemon"),
        ("PIPELINE", "sk-learn-pipeline-v2-final"),
        ("JAVA_OPTS", "-Xmx2g -Dfile.encoding=UTF-8 -Dkey=value1"),
        ("GITHUB_SHA", "8390aca7f46cf7ec6d0e78390aca7f46cf7ec6d0"),
    ];
    for variable in ordinary {
        assert!(!masker(&[variable]).knows_secrets(), "{variable:?}");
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
    assert_eq!(masker.text("'sk-live-9fQ2 [...] t8Vb1Nc6Hd3K'"), "'[secret:A_KEY] [...] [secret:A_KEY]'");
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
    let masker = secrets.masker("");
    for secret in
        ["open sesame", "Zx81Kq0Pw7Lm2Vn5", "abc-def-ghi", "tr0ub=dor", "MIIEvQIBADANBgkq", "0f3a9c1e7b5d2f48a6c0"]
    {
        assert!(masker.text(secret).starts_with("[secret:"), "{secret}");
    }
    let settings = "development shop-uploads-2024 db.internal";
    assert_eq!(masker.text(settings), settings);
}

#[test]
fn a_password_is_found_in_every_spelling_of_a_settings_file() {
    for (file, text) in [
        (".netrc", "machine api.invalid login me password plum-otter"),
        (".netrc", "machine api.invalid\n  login me\n  password plum-otter\n"),
        (".pgpass", "db.invalid:5432:shop:app:plum-otter"),
        (".git-credentials", "https://me:plum-otter@git.invalid"),
        ("settings.py", "DATABASES = {'default': {'USER': 'app', 'PASSWORD': 'plum-otter'}}"),
        ("settings.py", "config['SECRET_KEY'] = os.environ.get('SECRET_KEY', 'plum-otter')"),
        ("config.php", "define('DB_PASSWORD', 'plum-otter');"),
        ("config.php", "return ['user' => 'app', 'password' => 'plum-otter'];"),
        ("settings.xml", "<server><id>a</id><password>plum-otter</password></server>"),
        ("nuget.config", r#"<add key="ClearTextPassword" value="plum-otter" />"#),
        ("app.json", r#"{"ConnectionStrings": {"Main": "Server=db;Password=plum-otter;"}}"#),
        ("redis.conf", "requirepass plum-otter"),
        (".env", "# OLD_PASSWORD=plum-otter"),
    ] {
        let mut secrets = Secrets::default();
        secrets.add_file(file, text);
        assert!(secrets.masker("").text("plum-otter").starts_with("[secret:"), "{text}");
    }
}

#[test]
fn code_and_comments_in_a_settings_file_are_no_secrets() {
    let mut secrets = Secrets::default();
    let text = "# The password should change.\nPASSWORD = read_password()\nTOKEN = os.environ['T']\n\
                FIELDS = ['password', 'username']\nQUEUE=orders-2024-europe\nAPI_KEY=\nSECRET=${OTHER_ONE}";
    secrets.add_file("settings.cfg", text);
    secrets.add_source("client.py", "self.token = refreshed\nlogin(user, password=user_password)");
    assert_eq!(secrets.known.iter().map(|it| &it.value).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_key_in_a_command_becomes_the_name_of_a_variable() {
    for (command, sent) in [
        ("DB_PASSWORD=plum-otter bot", "DB_PASSWORD=[secret=DB_PASSWORD] bot"),
        ("bot --api-key plum-otter --token='pear tree'", "bot --api-key [secret=API_KEY] --token='[secret=TOKEN]'"),
        ("a --token plum-otter; b --token pear-tree", "a --token [secret=TOKEN]; b --token [secret=TOKEN_2]"),
        ("curl -u me:plum-otter host", "curl -u me:[secret=PASSWORD] host"),
        ("curl -H 'Authorization: Bearer Zx81mQ47vTb92LkP'", "curl -H 'Authorization: Bearer [secret=BEARER]'"),
        ("curl https://hooks.invalid/T1/Zx81mQ47vTb92LkP", "curl https://hooks.invalid/T1/[secret=SECRET]"),
        ("psql postgres://app:plum-otter@db/x", "psql postgres://app:[secret=SECRET]@db/x"),
        ("mysql -pZx81mQ47vTb92LkP", "mysql -p[secret=SECRET]"),
    ] {
        let mut secrets = Secrets::default();
        secrets.add_command(command, &|_| false);
        assert_eq!(secrets.masker("").command_to_send(command), sent);
    }
}

#[test]
fn ordinary_commands_hold_no_key() {
    for command in [
        "go test -run TestParseV2HandlesEmptyInput ./...",
        "pytest tests/test_token.py::test_password_reset -k 'password and not expired'",
        "pytest tests/password tests/other",
        "API_TOKEN= pytest --token-file secrets.txt",
        "bot --key $BOT_KEY --password \"$(pass show bot)\" --token $bot_token",
        "docker login --password-stdin registry.invalid",
        "git diff 8390aca7f46cf7ec6d0e78390aca7f46cf7ec6d0",
        "npm run test:auth:integration",
        "cargo test auth::token::expires_soon",
        "./gradlew :auth:testDebugUnitTest",
        "BOT_KEY=[secret=BOT_KEY] bot [secret:API_KEY]",
        "SECRET_KEY=only-for-tests pytest",
    ] {
        let mut secrets = Secrets::default();
        secrets.add_command(command, &|value| value == "only-for-tests");
        assert_eq!(secrets.masker("").command_to_send(command), command);
    }
}

#[test]
fn a_secret_is_found_encoded_or_cut_short() {
    let masker = masker(&[("DB_PASSWORD", "plum/otter+garden")]);
    for text in ["plum%2Fotter%2Bgarden", "YXBwOnBsdW0vb3R0ZXIrZ2FyZGVu", "cGx1bS9vdHRlcitnYXJkZW4K", "plum/ot…"] {
        assert!(masker.text(text).contains("[secret:DB_PASSWORD]"), "{text}");
    }
}

#[test]
fn an_unknown_secret_is_found_by_its_shape_unless_the_spec_shows_it() {
    let key = format!("-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----", "MIIEvQ12".repeat(8));
    for (text, shown) in [
        (format!("got \x1b[31m{KEY}."), "got \x1b[31m[secret]."),
        ("origin https://ci:plum-otter@git.invalid/a".into(), "origin https://ci:[secret]@git.invalid/a"),
        ("'api_key': 'Zx81mQ47vTb92LkP'".into(), "'api_key': '[secret]'"),
        (format!("new_{}", "Zx81mQ47".repeat(4)), "[secret]"),
        (key, "-----BEGIN RSA PRIVATE KEY-----\n[secret]\n-----END RSA PRIVATE KEY-----"),
    ] {
        assert_eq!(masker(&[]).text(&text), shown);
        assert_eq!(Secrets::default().masker(&text).text(&text), text);
    }
}

#[test]
fn a_directory_is_replaced_only_where_it_is_one() {
    let directory = |path: &str| Private::Directory { path: path.into(), shown: "~".into() };
    let masker = Secrets::default().masker_with(vec![directory("/root"), directory("/home/dev")]);
    assert_eq!(masker.text("/root/a src/root /rooted /root.py '/root'"), "~/a src/root /rooted /root.py '~'");
    assert_eq!(masker.text("-I/home/dev/include /mnt/home/dev in /home/dev."), "-I~/include /mnt/home/dev in ~.");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn how_output_is_chunked_makes_no_difference(size in 1usize..70, gap in 0usize..40, lines: bool) {
        let masker = masker(&[("A_KEY", KEY)]);
        let output = format!("{}{KEY}{}", "x".repeat(gap), if lines { "\n" } else { " " }).repeat(if lines { 9 } else { 2200 });
        let mut stream = MaskedStream::new(masker.into());
        let mut masked: Vec<u8> = output.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
        masked.extend(stream.finish());
        prop_assert_eq!(masked, output.replace(KEY, "[secret:A_KEY]").into_bytes());
    }
}
