//! The built-in shapes, each beside the ordinary text that is nearest to it.

use fastrand::Rng;
use toolmoat_redact::Redactor;

use crate::samples::{TOKENS, sample};
use crate::{aws_key, check, unchanged};

#[test]
fn ten_thousand_keys_of_each_shape_are_masked_with_no_miss() {
    let (mut rng, redactor) = (Rng::with_seed(4), Redactor::builtin());
    for (kind, template) in TOKENS {
        for _ in 0..10_000 {
            let key = sample(&mut rng, template);
            let found = redactor.find(key.as_bytes());
            assert!(matches!(&found[..], [one] if one.range == (0..key.len())), "{kind}: {key}");
        }
    }
}

#[test]
fn colour_codes_hide_nothing() {
    let (mut rng, redactor) = (Rng::with_seed(5), Redactor::builtin().with_secrets([("a", "correct horse")]).unwrap());
    for (template, masked) in [
        ("\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K{a36} x", "\x1b[01;31m\x1b[K[REDACTED:github-token] x"),
        (
            "\x1b[34;1m\"api_key\"\x1b[0m: \x1b[32m\"{a32}\"\x1b[0m",
            "\x1b[34;1m\"api_key\"\x1b[0m: \x1b[32m\"[REDACTED:api-key]\"\x1b[0m",
        ),
        ("a\ncor\x1b[1mrect\x1b(B\x1b[m horse\nb", "a\n[REDACTED:secret]\nb"),
        ("\x1b[1mkey\x1b[0m: plain\x1b[", "\x1b[1mkey\x1b[0m: plain\x1b["),
    ] {
        check(&redactor, &[(&sample(&mut rng, template), masked)]);
    }
}

#[test]
fn every_token_is_masked_whole_wherever_it_stands() {
    let places = [
        ("", ""),
        ("VALUE=", "\r\n"),
        ("It is ", ". Keep it."),
        ("{\"log\":\"a\\n", "\\nb\"}"),
        ("?q%3D", "&x=1"),
        ("\x1b[1;31m", "\x1b[0m"),
        ("clé «", "»"),
    ];
    let mut rng = Rng::with_seed(1);
    for (kind, template) in TOKENS {
        for (before, after) in places.repeat(30) {
            let text = format!("{before}{}{after}", sample(&mut rng, template));
            check(&Redactor::builtin(), &[(&text, &format!("{before}[REDACTED:{kind}]{after}"))]);
        }
    }
}

#[test]
fn a_distinct_prefix_is_found_inside_a_word() {
    check(&Redactor::builtin(), &[(&format!("xx{}yy", aws_key()), "xx[REDACTED:aws-access-key]yy")]);
}

#[test]
fn a_label_gives_its_value_away_and_stays() {
    let mut rng = Rng::with_seed(2);
    for (before, template, after, kind) in [
        ("postgres://app:", "hunter2", "@db/main", "url-password"),
        ("postgres://app:", "Vk{a4}/{a24}", "@db/app", "url-password"),
        ("url = https://", "{h40}", "@git.test/a.git", "url-token"),
        ("https://", "{a32}", ":x-oauth-basic@git.test", "url-token"),
        ("ftp://me:", "secret", "@db.example.com", "url-password"),
        ("redis://:", "p@ss#{a8}", "@cache:6379", "url-password"),
        ("\"https:\\/\\/app:", "{a12}", "@host\\/\"", "url-password"),
        ("Authorization: Bearer ", "{a12}7", "\r\n", "bearer-token"),
        ("-H 'authorization: bearer ", "{h8}-{h4}-{h4}-{h4}-{h12}", "'", "bearer-token"),
        ("send Bearer ", "{a40}", ".", "bearer-token"),
        ("{\\\"Authorization\\\": \\\"Basic ", "dXNlcj{a16}==", "\\\"}", "authorization"),
        ("Authorization: token ", "{h40}", "", "authorization"),
        ("aws_secret_access_key = ", "{b40}", "\n", "aws-secret-key"),
        ("\"SecretAccessKey\": \"", "{b40}", "\",", "aws-secret-key"),
        ("AccountName=a;AccountKey=", "{b86}==", ";x", "azure-key"),
        ("X-Api-Key: ", "{h32}", "", "api-key"),
        ("MISTRAL_API_KEY='", "{a32}", "'", "api-key"),
        ("api_key: ", "{h8}-{h4}-{h4}-{h4}-{h12}", "", "api-key"),
        ("?client_secret=", "{a32}", "&x", "client-secret"),
        (":_authToken=", "{a36}", "", "access-token"),
    ]
    .repeat(30)
    {
        let text = format!("{before}{}{after}", sample(&mut rng, template));
        check(&Redactor::builtin(), &[(&text, &format!("{before}[REDACTED:{kind}]{after}"))]);
    }
}

#[test]
fn a_credential_beside_another_is_masked_too() {
    let mut rng = Rng::with_seed(3);
    check(
        &Redactor::builtin(),
        &[
            (&sample(&mut rng, "AKIA{c16},{b40}\n"), "[REDACTED:aws-access-key],[REDACTED:aws-secret-key]\n"),
            (
                &sample(&mut rng, "https://ghp_{a36}:{a9}@host"),
                "https://[REDACTED:github-token]:[REDACTED:url-password]@host",
            ),
            (&sample(&mut rng, "Authorization: Bearer ghp_{a36}"), "Authorization: Bearer [REDACTED:github-token]"),
        ],
    );
}

#[test]
fn ordinary_code_is_left_alone() {
    unchanged(
        &Redactor::builtin(),
        &[
            "password = os.environ[\"PASSWORD\"]",
            "commit = \"9fceb02d0ae598e95dc970b74767f19372d61af8\"",
            "task-manager-background-worker-pool task-9fceb02d0ae598e95dc970b74767f193",
            "sk-learn-compatible-estimator-for-pipelines sk-fading-circle-animation-delay",
            "npm_config_registry npm_package_dependencies_typescript hf_hub_download",
            "ASIAPACIFICREGIONALSALESOFFICE EURASIANCONTINENTALPLAT AKIA",
            "pypi-publish-from-a-trusted-workflow-with-attestations-enabled",
            "\"integrity\": \"sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg==\"",
            "id: 550e8400-e29b-41d4-a716-446655440000",
            "https://example.com:8080/a@b ssh://git@host:22/x http://host:80?mail=a@b.c http://[::1]:80/@x",
            "postgres://app:${DB_PASSWORD}@db postgres://app:$PASS@db x://u:{password}@h x://u:%s@h x://u:<pw>@h",
            "https://user:password@host https://user:****@host amqp://guest:guest@mq ftp://me:secret@example.com",
            "Authorization: Bearer $TOKEN, Authorization: Bearer YOUR_ACCESS_TOKEN, \"Authorization\": f\"Bearer {token}\"",
            "Authorization: Basic authentication; the bearer of-a-rather-long-hyphenated-phrase",
            "api_key = settings.OPENAI_API_KEY_V2_2024 apiKey: process.env.SERVICE_API_KEY",
            "secretKey = deriveSha256KeyFromPassword(input); let secret_key = Ed25519SigningKeyPair::generate();",
            "api_key = \"your-api-key-goes-here-123\" secret_key: /etc/service/keys/ed25519signingkey",
            "secretKey: Curve25519PrivateKeyParameters; accessToken = this.oauth2Client.credentials256",
            "docker://alpine:3.19@sha256:9fceb02d0ae598e95dc970b74767f193 postgres://$DB_USER:$DB_PASS_1@db/app",
            "https://registry.test:8443/@scope/name https://first.last-of-the-team@mail.test/",
            "eyJhbGciOiJIUzI1NiJ9 is a header. eyJ.a.b",
        ],
    );
}
