//! A credential stays in the message that brought it. Every one here is made up.

use creel::identifiers;
use creel::secrets::{MARK, mask};

use serde_json::json;

use super::server::Answer;
use super::world::*;
use crate::support::messages::{assistant, calls, conversation, result, user, words};

/// Texts with `{}` where a password stands.
const PASSWORDS: &[&str] = &[
    "DATABASE_URL=postgres://shop:{}@db.example.test:5432/shop",
    "redis://:{}@cache.example.test",
    "export DB_PASSWORD={}\nDB_USER=shop",
    "PGPASSWORD='{}' psql",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "db:\n  password: {}\n  port: 5432",
    "- name: DB_PASSWORD\n  value: {}",
    r#"{"user": "shop", "clientSecret": "{}"}"#,
    r#"write {"text":"a\npassword = \"{}\"\n"}"#,
    "<password>{}</password>",
    "**Password:** `{}`",
    "deploy --password {} --force",
    "mysql -u shop -p{} shop",
    "sshpass -p {} ssh -p 2222 shop",
    "curl -u shop:{} https://example.test",
    "machine example.test login shop password {}",
    "The wifi password is {}.",
    "My password for the staging server is {}, never share it.",
    r#"password: str = "{}""#,
    "define('DB_PASSWORD', '{}');",
    "password: |\n  {}\nport: 5432",
    r#"<env name="DB_PASSWORD" value="{}"/>"#,
    "Пароль: {}",
    "数据库密码是{}，请保存",
];

/// Texts with `{}` where a token stands.
const TOKENS: &[&str] = &[
    "WEBHOOK_SECRET={}",
    "STRIPE_KEY={}",
    "SECRET_KEY_BASE={}",
    "aws_secret_access_key = {}",
    "//registry.example.test/:_authToken={}",
    "https://hooks.example.test/send?token={}&to=7",
    "https://maps.example.test/?q=mill&key={}",
    "https://files.example.test/a.pdf?X-Amz-Signature={}",
    "https://{}@git.example.test/shop.git",
    "https://hooks.slack.com/services/T0/B0/{}",
    "curl -H 'Authorization: Bearer {}' example.test",
    r#"{"Authorization": "Basic {}"}"#,
    "X-Api-Key: {}",
    "Cookie: theme=dark; sid={}",
    "const apiKey = '{}';",
    "login --api-key={}",
    "The API token is {}",
    "Use this API key for Mistral: {}",
    r#"const API_KEY: &'static str = "{}";"#,
    "ENV API_TOKEN {}",
    r#"<add key="ApiKey" value="{}"/>"#,
    "aws configure set aws_secret_access_key {}",
];

fn assert_masked(text: &str, secret: &str) {
    let text = text.replace("{}", secret);
    let masked = mask(&text);
    assert_has(&masked, MARK);
    for piece in [&secret[..5], &secret[secret.len() - 5..]] {
        assert_lacks(&masked, piece);
        assert_lacks(&identifiers::find(&text).collect::<String>(), piece);
    }
    assert_lacks(&identifiers::find(&masked).collect::<String>(), "redacted");
}

#[test]
fn a_credential_is_masked_whatever_introduces_it_and_is_no_identifier() {
    for text in PASSWORDS {
        for password in ["madeUpPw7Qx91", "hunter22", "p@ss/w0rd#x9z"] {
            assert_masked(text, password);
        }
    }
    assert_masked("My wifi password is {}, remember it.", "sunflowerzqthree");
    for text in TOKENS {
        for token in [
            "00fa4e00fa4e11223344556677889900aabbccdd",
            "mU7pX2kQ9zR4tB6wY1cN",
        ] {
            assert_masked(text, token);
        }
    }
}

#[test]
fn a_vendors_token_is_masked_wherever_it_stands() {
    let body = "mU7pX2kQ9zR4tB6wY1cNd3Fh8JvL5sGa0eKo";
    let prefixes = [
        "ghp_",
        "sk-ant-api03-",
        "sk_live_",
        "xoxb-1234567890-",
        "glpat-",
        "hf_",
    ];
    let mut tokens = prefixes.map(|prefix| format!("{prefix}{body}")).to_vec();
    tokens.extend([
        format!("AKIA{}", body[..16].to_uppercase()),
        format!("AIza{}", &body[..35]),
        format!("123456789:A{}", &body[..34]),
        format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{body}"),
    ]);
    for token in tokens {
        for text in ["Use {}.", r#"{"a":"b\n{}"}"#, "请用{}登录"] {
            assert_masked(text, &token);
        }
    }
}

#[test]
fn a_private_key_is_masked_even_if_its_end_was_cut_off() {
    let line = "bWFkZSB1cCBmb3IgYSB0ZXN0LCBhbmQgbm8ga2V5IGF0IGFsbCwgcmVhbGx5";
    let [begin, end] = ["BEGIN", "END"].map(|it| format!("-----{it} RSA PRIVATE KEY-----"));
    for gap in ["\n", r"\n", "\n   12\t"] {
        let whole = format!("{begin}{gap}{line}{gap}{line}{gap}c2hvcnQ={gap}{end} Next");
        assert_eq!(mask(&whole), format!("{begin}{MARK}{end} Next"));
        let cut = format!("{begin}{gap}{line}{gap}{line} Next");
        assert_eq!(mask(&cut), format!("{begin}{MARK} Next"));
    }
}

#[test]
fn a_credential_that_was_named_once_is_masked_where_it_comes_up_bare() {
    assert_eq!(
        mask("I tried madeUpPw7Qx91.\nDB_PASS=madeUpPw7Qx91"),
        "I tried [redacted].\nDB_PASS=[redacted]"
    );
}

#[test]
fn code_hashes_ids_and_paths_are_left_alone() {
    for text in [
        "fn login(password: &str, token: Option<String>) -> Secret<u8>",
        "interface Login { password: string; secret: Uint8Array }",
        "const token = await getToken(user1); apiKey: process.env.API_KEY2,",
        "self.password = password\nconnect(password=password, token=self.token)",
        r#"input("Password: ") + read("x1")"#,
        r#"{"password": "Enter your password", "max_tokens": 128000, "key": "ctrl+shift+1"}"#,
        "PASSWORD=${DB_PASSWORD} TOKEN=$CI_TOKEN API_KEY=<your key> SECRET=****",
        "PWD=/home/me/shop2 PASSWORD_FILE=/run/secrets/db1 token_url: https://a.test/v2/token",
        "--- PASS: TestParse2Files (0.01s)",
        "fix auth 9fceb02d0ae598e95dc970b74767f19372d61af8 in src/auth/token2.ts",
        "id: 123e4567-e89b-12d3-a456-426614174000, cache_key: 9fceb02d0ae598e95dc970b7",
        "https://example.test:8080/users/@me?page=2 ssh://git@example.test/a.git",
        "mkdir -p build2 && docker run -p 8080:80 -u 1000:1000 shop",
        "The password is wrong, and the token is about to expire. Keep it secret: nobody knows.",
        "The password is misconfigured. The password for user2 is wrong. The secret is consistency.",
        "The primary key for orders is 9fceb02d0ae598e95dc970b7, and the API key for it is missing.",
        r#"pick("password", "username"); login(password, value=other); token: str = "none""#,
        "sk-learn-compatible-estimators npm_config_registry_V2",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn masking_twice_changes_nothing_more() {
    let pieces: Vec<_> = (PASSWORDS.iter().chain(TOKENS))
        .flat_map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()))
        .chain(["madeUpPw7Qx91", "mU7pX2kQ9zR4tB6wY1cN", "é", MARK].repeat(20))
        .collect();
    let mut rng = fastrand::Rng::with_seed(13);
    for _ in 0..5_000 {
        let text: String = (0..rng.usize(..24))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let masked = mask(&text);
        assert_eq!(mask(&masked), masked, "{text}");
    }
}

#[tokio::test]
async fn no_credential_reaches_a_summariser_a_summary_or_the_memory_folder() {
    let [named, invented] = ["madeUpPw7Qx91", "mU7pX2kQ9zR4tB6wY1cN"];
    let answer = format!("{SUMMARY} API_TOKEN={invented}");
    for has_model in [true, false] {
        let answer = answer.clone();
        let world = World::new(move |_| Answer::text(&answer));
        let workspace = world.home.path("ws");
        let world = world.with("workspace", json!(workspace));
        let world = world.with("model", has_model.then_some("mock/main"));
        let mut messages = conversation(2);
        // The clip leaves out the line that names the password.
        let file = format!("{0}\nDB_PASSWORD={named}\n{0}", words(1, 2_000));
        let remark = format!("I signed in with {named}, and it worked.");
        messages.extend([
            user("Sign in."),
            calls(&["c"]),
            result("c", &file),
            assistant(&remark),
        ]);

        let mut copies = summary(&mut world.session("legacy", &messages).await).await;
        copies.extend(world.server.seen().iter().map(|seen| seen.text()));
        let notes = std::fs::read_dir(workspace.join("memory"))
            .into_iter()
            .flatten();
        copies.extend(notes.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()));
        assert_has(&copies, "I signed in with [redacted]");
        assert_eq!(
            copies.matches("API_TOKEN=[redacted]").count(),
            2 * usize::from(has_model)
        );
        assert_lacks(&copies, named);
        assert_lacks(&copies, invented);
    }
}
