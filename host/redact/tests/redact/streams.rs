//! `redact`, `find` and `stream` agree on any input, wherever it is cut.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use toolmoat_redact::Redactor;

use crate::blocks::block;
use crate::samples::{TOKENS, sample};

const SECRET: &str = "correct horse/4471 é";

fn redactor() -> Redactor {
    let patterns = [r"\bacme_\w+", "(?s)<<.{1,40}>>", "^=.*$"].map(String::from);
    Redactor::builtin().with_patterns(&patterns).unwrap().with_secrets([("desk", SECRET)]).unwrap()
}

/// Credentials, pieces of them and the glue that their matchers look for, in any order.
fn jumble(rng: &mut Rng, length: usize) -> String {
    let glue = [
        " ", "\n", "\r\n", "\\n", "=", "\"", "://", ":", "@", ".", "é", "%", "-", "<<", ">>", "acme_", "api_key",
        "\x1b[1m", "password", "(", "'", "value", ">", "&",
    ];
    let labels = ["Authorization: ", "Bearer ", "Basic ", "client_secret=", "Private-Lines: 2\n", "eyJ", "[REDACTED:"];
    let mut text = String::new();
    while text.len() < length {
        let template = TOKENS[rng.usize(..TOKENS.len())].1;
        let piece = match rng.u32(..2000) {
            0 if length > 100_000 => sample(rng, "ghp_{a70000}"),
            ..100 => block(rng, "RSA *").join(glue[rng.usize(..4)]),
            100..300 => sample(rng, template),
            300..400 => SECRET.to_owned(),
            400..500 => STANDARD.encode(format!("{}{SECRET}", &"ab"[rng.usize(..3)..])),
            500..550 => hex::encode(SECRET),
            550..600 => "%63orrect+horse%2F4471%20%C3%A9".to_owned(),
            600..800 => labels[rng.usize(..labels.len())].to_owned(),
            _ => glue[rng.usize(..glue.len())].to_owned(),
        };
        let cut = piece.floor_char_boundary(rng.usize(..=piece.len()));
        text += [&piece, &piece, &piece, &piece[..cut], &piece[cut..]][rng.usize(..5)];
    }
    text
}

fn streamed(redactor: &Redactor, mut rest: &[u8], mut size: impl FnMut() -> usize) -> (Vec<u8>, usize) {
    let (mut stream, mut out) = (redactor.stream(), Vec::new());
    while !rest.is_empty() {
        let (piece, later) = rest.split_at(size().min(rest.len()));
        stream.push(piece, &mut out);
        rest = later;
    }
    stream.finish(&mut out);
    (out, stream.count())
}

#[track_caller]
fn check_agreement(redactor: &Redactor, text: &str, size: impl FnMut() -> usize) {
    let whole = redactor.redact(text);
    assert!(streamed(redactor, text.as_bytes(), size) == (whole.as_str().into(), whole.count()), "the stream differs");
    assert_eq!(whole.as_str().matches('\n').count(), text.matches('\n').count());
    let (mut replaced, mut at) = (String::new(), 0);
    for found in redactor.find(text.as_bytes()) {
        replaced.extend([&text[at..found.range.start], &found.marker()]);
        at = found.range.end;
    }
    assert!(replaced + &text[at..] == whole.as_str(), "`find` differs");
}

#[test]
fn a_stream_gives_the_same_result_wherever_it_is_cut() {
    let (mut rng, redactor) = (Rng::with_seed(1), redactor());
    for round in 0..40 {
        let text = jumble(&mut rng, 600_000);
        check_agreement(&redactor, &text, || rng.usize(..[3, 5000, 100_000, 400_000][round % 4]));
    }
}

#[test]
fn short_inputs_agree_too_and_none_panics() {
    let (mut rng, redactor) = (Rng::with_seed(2), redactor());
    for _ in 0..10_000 {
        let length = rng.usize(..200);
        let text = jumble(&mut rng, length);
        check_agreement(&redactor, &text, || rng.usize(..9));
        check_agreement(&redactor.declared(), &text, || rng.usize(..4));
    }
}

#[test]
fn a_stream_holds_back_a_bounded_amount() {
    let (mut stream, mut out) = (redactor().stream(), Vec::new());
    for pushed in 1..=300 {
        stream.push(&[0xff; 4096], &mut out);
        assert!(pushed * 4096 - out.len() <= 260 * 1024);
    }
}

#[test]
fn what_a_stream_holds_back_does_not_confirm_a_guess_at_a_secret() {
    let long = "correct horse ".repeat(1000);
    let spread = |text: &str| text.bytes().map(|byte| format!("{byte:02x}{}", "\\n".repeat(24))).collect::<String>();
    for (secret, right) in [(SECRET, "correct ho".to_owned()), (&long, spread(&long[..9000]))] {
        let declared = Redactor::builtin().with_secrets([("desk", secret)]).unwrap().declared();
        let shown = |lead: usize, guess: &str| {
            let (mut stream, mut out) = (declared.stream(), Vec::new());
            stream.push(format!("{}{guess}", ".".repeat(lead - guess.len())).as_bytes(), &mut out);
            out.len()
        };
        let wrong = format!("{}!", &right[..right.len() - 1]);
        for length in [right.len(), 1 << 19, 4 << 20] {
            assert_eq!(shown(length, &right), shown(length, &wrong));
        }
        assert!(shown(4 << 20, &right) >= 2 << 20);
    }
}
