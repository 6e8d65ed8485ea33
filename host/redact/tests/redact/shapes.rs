//! The built-in shapes, each beside the ordinary text that is nearest to it.

use fastrand::Rng;
use toolmoat_redact::Redactor;

use crate::{ALNUM, aws_key, check, drawn, unchanged};

/// A kind, and a token of it in which `{xN}` stands for `N` drawn characters: see [`sample`].
pub const TOKENS: &[(&str, &str)] = &[
    ("anthropic-key", "sk-ant-api03-{u93}AA"),
    ("openai-key", "sk-proj-{u156}"),
    ("openai-key", "sk-svcacct-{u156}"),
    ("api-key", "sk-{a48}"),
    ("api-key", "sk-{h32}"),
    ("openrouter-key", "sk-or-v1-{h64}"),
    ("groq-key", "gsk_{a52}"),
    ("xai-key", "xai-{a80}"),
    ("perplexity-key", "pplx-{a48}"),
    ("huggingface-token", "hf_{a34}"),
    ("replicate-token", "r8_{a37}"),
    ("nvidia-key", "nvapi-{u64}"),
    ("langsmith-key", "lsv2_pt_{h32}_{h10}"),
    ("pinecone-key", "pcsk_{a6}_{a63}"),
    ("tavily-key", "tvly-dev-{a32}"),
    ("aws-access-key", "AKIA{c16}"),
    ("aws-access-key", "ASIA{c16}"),
    ("aws-bedrock-key", "ABSKQmVkcm9j{b120}="),
    ("aws-session-token", "IQoJb3JpZ2lu{b700}=="),
    ("github-token", "ghp_{a36}"),
    ("github-token", "gho_{a36}"),
    ("github-token", "ghs_{a36}"),
    ("github-token", "github_pat_{a22}_{a59}"),
    ("gitlab-token", "glpat-{u20}"),
    ("gitlab-token", "glpat-{u33}.01.{h9}"),
    ("gitlab-token", "glrt-{u20}"),
    ("slack-token", "xoxb-{d12}-{d13}-{a24}"),
    ("slack-token", "xapp-1-{c11}-{d13}-{h64}"),
    ("slack-webhook", "hooks.slack.com/services/T{c10}/B{c10}/{a24}"),
    ("discord-webhook", "discord.com/api/webhooks/{d19}/{u68}"),
    ("telegram-token", "{d10}:AA{u33}"),
    ("stripe-key", "sk_live_{a24}"),
    ("stripe-key", "rk_test_{a99}"),
    ("webhook-secret", "whsec_{a32}"),
    ("google-api-key", "AIza{u35}"),
    ("google-oauth-secret", "GOCSPX-{u28}"),
    ("google-access-token", "ya29.{u200}"),
    ("google-refresh-token", "1//0{u99}"),
    ("npm-token", "npm_{a36}"),
    ("pypi-token", "pypi-AgEIcHlwaS5vcmc{u150}"),
    ("rubygems-key", "rubygems_{h48}"),
    ("docker-token", "dckr_pat_{u27}"),
    ("sendgrid-key", "SG.{u22}.{u43}"),
    ("shopify-token", "shpat_{h32}"),
    ("square-token", "sq0atp-{u22}"),
    ("digitalocean-token", "dop_v1_{h64}"),
    ("databricks-token", "dapi{h32}"),
    ("vault-token", "hvs.{u95}"),
    ("doppler-token", "dp.st.prd.{a43}"),
    ("1password-token", "ops_eyJ{b300}"),
    ("age-key", "AGE-SECRET-KEY-1{c58}"),
    ("atlassian-token", "ATATT3{u177}={c8}"),
    ("linear-key", "lin_api_{a40}"),
    ("notion-token", "ntn_{d11}{a35}"),
    ("figma-token", "figd_{a40}"),
    ("postman-key", "PMAK-{h24}-{h34}"),
    ("grafana-token", "glsa_{a32}_{h8}"),
    ("sentry-token", "sntryu_{h64}"),
    ("supabase-key", "sbp_{h40}"),
    ("tailscale-key", "tskey-auth-{a17}-{a33}"),
    ("pulumi-token", "pul-{h40}"),
    ("planetscale-token", "pscale_pw_{a43}"),
    ("private-key", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk{b2000}=="),
    ("jwt", "eyJ{u33}.eyJ{u70}.{u43}"),
    ("jwt", "eyJ{u40}..{u16}.{u80}.{u22}"),
];

pub fn sample(rng: &mut Rng, template: &str) -> String {
    let Some((before, rest)) = template.split_once('{') else { return template.to_owned() };
    let (hole, after) = rest.split_once('}').unwrap();
    let alphabet = match &hole[..1] {
        "a" => ALNUM.to_owned(),
        "u" => format!("{ALNUM}-_"),
        "b" => format!("{ALNUM}+/"),
        "c" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".to_owned(),
        "h" => "0123456789abcdef".to_owned(),
        _ => "0123456789".to_owned(),
    };
    format!("{before}{}{}", drawn(rng, &alphabet, hole[1..].parse().unwrap()), sample(rng, after))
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
            "eyJhbGciOiJIUzI1NiJ9 is a header. eyJ.a.b",
        ],
    );
}
