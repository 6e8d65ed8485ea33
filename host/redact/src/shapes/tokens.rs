//! Tokens that their issuers mark with a prefix.

use super::chars::{ALNUM, Alphabet, DIGITS, DOTTED, HEX, PADDED, UPPER, URL_SAFE, WORD};
use super::chars::{looks_generated, starts_word, without_full_stops};
use super::matched::Match;
use super::pem::PRIVATE_KEY;
use crate::prefilter::WIDTH;
use Evidence::{Both, Either, Exact, Start};

pub(super) const AWS_ACCESS_KEY: &str = "aws-access-key";
pub(super) const JWT: &str = "jwt";
pub(super) const TELEGRAM: &str = "telegram-token";
/// How much of a token's body is read to judge it.
const SAMPLE: usize = 96;

/// What must hold beside the prefix and the length. The commoner the prefix, the more it takes.
#[derive(Clone, Copy)]
enum Evidence {
    /// It starts a word, or its body looks generated.
    Either,
    /// It starts a word.
    Start,
    /// It starts a word, and its body looks generated.
    Both,
    /// It is a whole word of just this length.
    Exact,
}

pub(super) struct Token {
    pub kind: &'static str,
    prefix: &'static [u8],
    offset: usize,
    body: Alphabet,
    shortest: usize,
    evidence: Evidence,
}

const fn token(kind: &'static str, prefix: &'static str, body: Alphabet, shortest: usize, evidence: Evidence) -> Token {
    assert!(prefix.len() >= WIDTH && shortest < SAMPLE);
    Token { kind, prefix: prefix.as_bytes(), offset: Token::anchor_offset(prefix.as_bytes()), body, shortest, evidence }
}

const DASHED: Alphabet = ALNUM.with(b"-");
const ANY_BASE64: Alphabet = PADDED.with(b"_-");

pub(super) const TOKENS: &[Token] = &[
    token("anthropic-key", "sk-ant-", URL_SAFE, 24, Either),
    token("openai-key", "sk-proj-", URL_SAFE, 20, Either),
    token("openai-key", "sk-svcacct-", URL_SAFE, 20, Either),
    token("openai-key", "sk-admin-", URL_SAFE, 32, Start),
    token("openrouter-key", "sk-or-v1-", ALNUM, 32, Either),
    token("api-key", "sk-", URL_SAFE, 20, Both),
    token("api-key", "sk-", ALNUM, 32, Start),
    token("groq-key", "gsk_", ALNUM, 40, Start),
    token("xai-key", "xai-", ALNUM, 40, Start),
    token("perplexity-key", "pplx-", ALNUM, 40, Either),
    token("huggingface-token", "hf_", ALNUM, 30, Start),
    token("replicate-token", "r8_", ALNUM, 32, Start),
    token("nvidia-key", "nvapi-", URL_SAFE, 48, Either),
    token("langsmith-key", "lsv2_", WORD, 36, Start),
    token("pinecone-key", "pcsk_", WORD, 40, Start),
    token("tavily-key", "tvly-", DASHED, 28, Start),
    token(AWS_ACCESS_KEY, "AKIA", UPPER, 16, Either),
    token(AWS_ACCESS_KEY, "ASIA", UPPER, 16, Exact),
    token("aws-bedrock-key", "ABSKQmVkcm9j", PADDED, 64, Either),
    token("aws-session-token", "IQoJb3JpZ2lu", PADDED, 64, Either),
    token("github-token", "ghp_", ALNUM, 30, Either),
    token("github-token", "gho_", ALNUM, 30, Either),
    token("github-token", "ghu_", ALNUM, 30, Either),
    token("github-token", "ghs_", DOTTED, 30, Both),
    token("github-token", "ghs_", ALNUM, 30, Either),
    token("github-token", "ghr_", ALNUM, 30, Either),
    token("github-token", "github_pat_", WORD, 50, Either),
    token("gitlab-token", "glpat-", DOTTED, 20, Either),
    token("gitlab-token", "gldt-", DOTTED, 20, Start),
    token("gitlab-token", "glrt-", DOTTED, 20, Start),
    token("gitlab-token", "glptt-", DOTTED, 20, Start),
    token("gitlab-token", "glcbt-", DOTTED, 20, Start),
    token("gitlab-token", "gloas-", DOTTED, 20, Start),
    token("slack-token", "xoxb-", DASHED, 20, Either),
    token("slack-token", "xoxp-", DASHED, 20, Either),
    token("slack-token", "xoxa-", DASHED, 20, Either),
    token("slack-token", "xoxc-", DASHED, 20, Either),
    token("slack-token", "xoxe-", DASHED, 20, Either),
    token("slack-token", "xoxr-", DASHED, 20, Either),
    token("slack-token", "xoxs-", DASHED, 20, Either),
    token("slack-token", "xapp-1-", DASHED, 20, Start),
    token("slack-webhook", "hooks.slack.com/services/", ALNUM.with(b"/"), 36, Start),
    token("discord-webhook", "discord.com/api/webhooks/", URL_SAFE.with(b"/"), 64, Start),
    token("stripe-key", "sk_live_", ALNUM, 16, Start),
    token("stripe-key", "sk_test_", ALNUM, 16, Start),
    token("stripe-key", "rk_live_", ALNUM, 16, Start),
    token("stripe-key", "rk_test_", ALNUM, 16, Start),
    token("webhook-secret", "whsec_", PADDED, 24, Either),
    token("google-api-key", "AIza", URL_SAFE, 33, Start),
    token("google-oauth-secret", "GOCSPX-", URL_SAFE, 24, Either),
    token("google-access-token", "ya29.", DOTTED, 30, Start),
    token("google-refresh-token", "1//0", URL_SAFE, 60, Both),
    token("npm-token", "npm_", ALNUM, 32, Start),
    token("pypi-token", "pypi-AgE", URL_SAFE, 32, Either),
    token("pypi-token", "pypi-", URL_SAFE, 48, Both),
    token("rubygems-key", "rubygems_", HEX, 48, Either),
    token("docker-token", "dckr_pat_", URL_SAFE, 24, Either),
    token("sendgrid-key", "SG.", DOTTED, 60, Both),
    token("shopify-token", "shpat_", HEX, 32, Either),
    token("shopify-token", "shpss_", HEX, 32, Either),
    token("shopify-token", "shpca_", HEX, 32, Either),
    token("square-token", "sq0atp-", URL_SAFE, 22, Either),
    token("square-token", "sq0csp-", URL_SAFE, 40, Either),
    token("digitalocean-token", "dop_v1_", HEX, 64, Either),
    token("digitalocean-token", "doo_v1_", HEX, 64, Either),
    token("databricks-token", "dapi", HEX, 32, Start),
    token("vault-token", "hvs.", URL_SAFE, 24, Both),
    token("doppler-token", "dp.pt.", ALNUM, 40, Start),
    token("doppler-token", "dp.st.", DOTTED, 40, Start),
    token("1password-token", "ops_eyJ", ANY_BASE64, 64, Either),
    token("age-key", "AGE-SECRET-KEY-1", UPPER, 58, Either),
    token("atlassian-token", "ATATT3", ANY_BASE64, 64, Either),
    token("linear-key", "lin_api_", ALNUM, 40, Either),
    token("notion-token", "ntn_", ALNUM, 40, Start),
    token("figma-token", "figd_", URL_SAFE, 36, Start),
    token("postman-key", "PMAK-", HEX.with(b"-"), 56, Either),
    token("grafana-token", "glsa_", WORD, 40, Start),
    token("grafana-token", "glc_eyJ", PADDED, 32, Either),
    token("sentry-token", "sntrys_", ANY_BASE64, 48, Either),
    token("sentry-token", "sntryu_", HEX, 64, Either),
    token("supabase-key", "sbp_", HEX, 40, Start),
    token("supabase-key", "sb_secret_", URL_SAFE, 24, Both),
    token("tailscale-key", "tskey-", DASHED, 32, Start),
    token("pulumi-token", "pul-", HEX, 40, Start),
    token("planetscale-token", "pscale_", WORD.with(b"-"), 36, Both),
    // A whole PEM file in base64, as Kubernetes holds it.
    token(PRIVATE_KEY, "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS", PADDED, 32, Either),
    token(PRIVATE_KEY, "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk", PADDED, 32, Either),
    token(PRIVATE_KEY, "LS0tLS1CRUdJTiBFQyBQUklWQVRFIEtFWS", PADDED, 32, Either),
    token(PRIVATE_KEY, "LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZ", PADDED, 32, Either),
];

impl Token {
    /// Where the three bytes that are least likely in other text start: those with the fewest common letters.
    const fn anchor_offset(prefix: &[u8]) -> usize {
        // Rows with one anchor are tried in order, which puts each vendor before the general `sk-`.
        if let [b's', b'k', b'-', ..] = prefix {
            return 0;
        }
        let (mut best, mut best_score, mut at) = (0, 0, 0);
        while at + WIDTH <= prefix.len() {
            let score = rarity(prefix[at]) + rarity(prefix[at + 1]) + rarity(prefix[at + 2]);
            if score > best_score {
                (best, best_score) = (at, score);
            }
            at += 1;
        }
        best
    }

    pub const fn anchor(&self) -> [u8; WIDTH] {
        [self.prefix[self.offset], self.prefix[self.offset + 1], self.prefix[self.offset + 2]]
    }

    pub fn read(&self, text: &[u8], anchor: usize) -> Option<Match> {
        let start = anchor.checked_sub(self.offset).filter(|&start| text[start..].starts_with(self.prefix))?;
        let body = start + self.prefix.len();
        let sample = &text[body..self.body.end_within(text, body, SAMPLE)];
        let is_word = || starts_word(&text[..start]);
        let accepted = sample.len() >= self.shortest
            && match self.evidence {
                Either => is_word() || looks_generated(sample),
                Start => is_word(),
                Both => is_word() && looks_generated(sample),
                Exact => is_word() && ALNUM.end_within(text, body, SAMPLE) == body + self.shortest,
            };
        accepted.then(|| (start..without_full_stops(text, self.body.end(text, body)), self.kind))
    }
}

const fn rarity(byte: u8) -> usize {
    match byte {
        b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' | b'l' | b'c' | b'_' | b'/' => 1,
        b'd' | b'u' | b'm' | b'p' | b'f' | b'.' | b'0' | b'1' => 2,
        b'a'..=b'z' | b'2'..=b'9' => 3,
        _ => 4,
    }
}

/// A JSON Web Token: three parts when signed, five when encrypted. The first is a JSON object in base64.
pub(super) fn jwt(text: &[u8], start: usize) -> Option<Match> {
    if !starts_word(&text[..start]) {
        return None;
    }
    let mut end = start;
    while text.get(end).is_some_and(|&byte| URL_SAFE.has(byte)) {
        // Leaving the run to a later start means that no run is read twice.
        if matches!(text[end..], [b'-' | b'_', b'e', b'y', b'J', ..]) {
            return None;
        }
        end += 1;
    }
    let (header, mut parts) = (end - start, 1);
    while parts < 5 && header >= 12 && text.get(end) == Some(&b'.') {
        let next = URL_SAFE.end(text, end + 1);
        if parts >= 3 && next - end < 12 {
            break;
        }
        (end, parts) = (next, parts + 1);
    }
    (parts >= 3 && end - start >= header + 12).then_some((start..end, JWT))
}

/// A Telegram bot's number, a colon and its key.
pub(super) fn telegram(text: &[u8], colon: usize) -> Option<Match> {
    let (start, end) = (DIGITS.start_within(text, colon, 13), URL_SAFE.end_within(text, colon + 1, SAMPLE));
    ((8..=12).contains(&(colon - start)) && (34..=36).contains(&(end - colon - 1))).then_some((start..end, TELEGRAM))
}
