//! Keeps the credentials of a client's configuration out of the policy.
//!
//! A password need not look like one, so a variable is copied only if its value is of a harmless form.

use toolmoat_redact::Redactor;

use super::config::Launch;

/// A name or a flag that holds one of these has a secret value.
const SECRET_WORDS: [&str; 12] =
    ["key", "token", "secret", "pass", "pwd", "auth", "cred", "cookie", "session", "bearer", "header", "sign"];
/// So does one that has one of these as a whole word.
const SHORT_SECRET_WORDS: [&str; 6] = ["pat", "pin", "pw", "dsn", "jwt", "otp"];
/// A run of this many letters and digits, with both in it, is taken for a generated value.
const GENERATED_LENGTH: usize = 12;
/// A value that was left out is searched for in the arguments, if it is too long to be there by chance.
const TELLING_LENGTH: usize = 6;

/// Takes out of `launch` whatever may be a credential, and names each thing without quoting it.
pub fn remove(launch: &mut Launch) -> Vec<String> {
    let secret = Vec::from_iter(launch.env.extract_if(.., |(name, value)| is_secret_name(name) || !is_harmless(value)));
    let mut removed = Vec::from_iter(secret.iter().map(|(name, _)| format!("the variable {name}")));
    let repeats = |word: &str| secret.iter().any(|(_, value)| value.len() >= TELLING_LENGTH && word.contains(value));
    let mut words = std::mem::take(&mut launch.argv).into_iter().enumerate().peekable();
    launch.argv.extend(words.next().map(|(_, program)| program));
    while let Some((place, word)) = words.next() {
        let is_flag = word.starts_with('-') && !word.contains(['=', ':']);
        let takes_secret = is_secret_name(&word) || ["-H", "-u", "--user"].contains(&word.as_str());
        let names_secret = word.rsplit_once(['=', ':']).is_some_and(|(names, _)| is_secret_name(names));
        if is_flag && takes_secret && words.next_if(|(_, next)| !next.starts_with("--")).is_some() {
            removed.push(format!("arguments {place} and {}", place + 1));
        } else if names_secret || word.starts_with("--user=") || may_hold_credential(&word) || repeats(&word) {
            // A flag must not take the next argument for its value. It may have had none, so it is named.
            let after_flag = launch.argv.len() > 1 && !word.starts_with('-');
            removed.push(match launch.argv.pop_if(|last| after_flag && last.starts_with('-') && !last.contains('=')) {
                Some(flag) => format!("argument {place} and the flag {flag} before it"),
                None => format!("argument {place}"),
            });
        } else {
            launch.argv.push(word);
        }
    }
    removed
}

/// Whether `word` names a program and nothing else.
pub fn is_plain_program(word: &str) -> bool {
    let holds_more = word.starts_with('-') || word.contains(['=', ' ', '\t', '\n']) || may_hold_credential(word);
    !holds_more || (word.starts_with('/') && std::path::Path::new(word).is_file())
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
        || name.split(['-', '_', '=', ':']).any(|part| SHORT_SECRET_WORDS.contains(&part))
}

/// A short word or number, a path, or a URL with nothing in it that may be a credential.
fn is_harmless(value: &str) -> bool {
    let is_word = value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    let is_number = value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_level = ["DEBUG", "INFO", "WARN", "WARNING", "ERROR"].contains(&value);
    let is_place = ["/", "~/", "./", "http://", "https://"].iter().any(|start| value.starts_with(start));
    (is_word || is_number || is_level || is_place) && !may_hold_credential(value)
}

fn may_hold_credential(text: &str) -> bool {
    let is_generated = |run: &str| {
        let (digits, capitals) = (run.matches(char::is_numeric).count(), run.matches(char::is_uppercase).count());
        run.len() >= GENERATED_LENGTH && (digits >= 2 || (4..run.len()).contains(&capitals))
    };
    // The name of something that exists is no secret, however random it is.
    let exists = std::path::Path::new(text).ancestors().take(2).any(|path| path.parent().is_some() && path.exists());
    let in_url = text.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?', '#']));
    let in_text = text.contains([' ', '"', '{', ';']) && is_secret_name(text);
    let is_login = text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    in_url
        || is_login
        || !Redactor::builtin().through_escapes().find(text.as_bytes()).is_empty()
        || (!exists && (in_text || text.split(|c: char| !c.is_alphanumeric()).any(is_generated)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_copied_only_if_its_name_and_its_value_are_harmless() {
        for (name, value, copied) in [
            ("MODE", "prod", true),
            ("PORT", "8080", true),
            ("STORE", "/var/lib/memory.json", true),
            ("API_URL", "https://api.example.com/v1", true),
            ("API_TOKEN", "prod", false),
            ("GITHUB_PAT", "prod", false),
            ("DB", "Hunter22", false),
            ("DB", "https://ann:open@db.example.com", false),
            ("HOOK", "https://hooks.example.com/T04x7Bq9Zk2LmN8p", false),
        ] {
            let mut launch = Launch { argv: vec![], env: vec![(name.into(), value.into())], ignored: vec![] };
            assert_eq!(remove(&mut launch).is_empty(), copied, "{name}={value}");
            assert_eq!(launch.env.len(), usize::from(copied));
        }
    }

    #[test]
    fn a_flag_that_goes_with_an_argument_is_named() {
        let argv = ["s", "--read-only", "postgres://ann:open@db/app"].map(String::from).into();
        let removed = remove(&mut Launch { argv, env: vec![], ignored: vec![] });
        assert_eq!(removed, ["argument 2 and the flag --read-only before it"]);
    }

    #[test]
    fn a_program_is_one_plain_word() {
        let plain = ["node", "/bin/sh", "TOKEN=open", "node s.js --token open", "-x"].map(is_plain_program);
        assert_eq!(plain, [true, true, false, false, false]);
    }

    #[test]
    fn an_argument_that_may_be_a_credential_goes_with_its_flag() {
        for (line, kept) in [
            ("npx -y @acme/server-keynote@1.2.3 --port 80", "npx -y @acme/server-keynote@1.2.3 --port 80"),
            ("s --api-key open --port 80", "s --port 80"),
            ("s --no-auth --port 80", "s --no-auth --port 80"),
            ("s --password=open TOKEN=open Authorization:open a", "s a"),
            ("s --db postgres://ann:open@db/app a", "s a"),
            ("s -k q7Zp3M5xK2w6R4tB a", "s a"),
            ("s --as=ann/opensesame a", "s a"),
            ("s --env=API_KEY=open --user ann:open ann:open@tcp(db:3306)/app a", "s a"),
        ] {
            let (argv, env) = (line.split(' ').map(String::from).collect(), vec![("PASS".into(), "opensesame".into())]);
            let mut launch = Launch { argv, env, ignored: vec![] };
            remove(&mut launch);
            assert_eq!(launch.argv.join(" "), kept);
        }
    }
}
