//! Generated values that only their name gives away, in the ways in which settings and programs assign them.

use fastrand::Rng;
use serde_json::json;
use toolmoat_redact::Redactor;

use crate::samples::sample;
use crate::{check, unchanged};

/// `§` stands for the value.
const PLACES: &[(&str, &str)] = &[
    ("POSTGRES_PASSWORD: §\n", "password"),
    ("- MYSQL_ROOT_PASSWORD=§\n", "password"),
    ("spring.datasource.password=§", "password"),
    ("db_password = \"§\"", "password"),
    ("Server=db;User Id=sa;Password=§;Encrypt=true", "password"),
    ("\"Driver=x;Uid=sa;Pwd=§\"", "password"),
    ("jdbc:mysql://db/app?user=a&password=§&ssl=true", "password"),
    ("host=db password=§ dbname=app", "password"),
    ("define( 'DB_PASSWORD', '§' );", "password"),
    ("{'USER': 'app', 'PASSWORD': '§'}", "password"),
    ("'password' => env('DB_PASSWORD', '§'),", "password"),
    ("$config['smtp_pass'] = '§';", "password"),
    ("<password>§</password>", "password"),
    ("<password><![CDATA[§]]></password>", "password"),
    ("<add key=\"ClearTextPassword\" value=\"§\" />", "password"),
    ("<name>fs.password</name>\n  <value>§</value>", "password"),
    ("- name: DB_PASSWORD\n  value: §\n", "password"),
    ("{\"ParameterKey\": \"DbPassword\", \"ParameterValue\": \"§\"}", "password"),
    ("dataSource.setPassword(\"§\");", "password"),
    ("mysql --password § -h db", "password"),
    ("CREATE USER app WITH PASSWORD '§';", "password"),
    ("requirepass §", "password"),
    ("password: >-\n  §\n", "password"),
    ("PASSWORD=${DB_PASSWORD:-§}", "password"),
    ("static const char password[] = \"§\";", "password"),
    ("Dim password As String = \"§\"", "password"),
    ("<property value=\"§\" name=\"password\"/>", "password"),
    ("<ns:Password Type=\"text\">§</ns:Password>", "password"),
    ("{\"value\": \"§\", \"name\": \"DB_PASSWORD\"}", "password"),
    ("variable \"db_password\" {\n  type = string\n  default = \"§\"\n}", "password"),
    ("$password = ConvertTo-SecureString \"§\" -AsPlainText", "password"),
    ("PWD={§};", "password"),
    ("password:\n  §\n", "password"),
    ("rootpw §", "password"),
    ("app:§@tcp(db:3306)/app", "password"),
    ("jdbc:oracle:thin:app/§@db:1521/x", "password"),
    ("curl -u admin:§ https://a.test", "password"),
    ("CREATE USER app IDENTIFIED BY '§';", "password"),
    ("<meta-data android:name=\"com.maps.API_KEY\" android:value=\"§\"/>", "api-key"),
    ("<setting name=\"ApiKey\" serializeAs=\"String\">\n<value>§</value>", "api-key"),
    ("std::string api_key{\"§\"};", "api-key"),
    ("ENV['API_KEY'] ||= '§'", "api-key"),
    ("APP_KEY=base64:§", "api-key"),
    ("apiKeys: [\"§\"]", "api-key"),
    ("const API_KEY: &'static str = \"§\";", "api-key"),
    ("api_key: Optional[str] = \"§\"", "api-key"),
    ("var apiKey string = \"§\"", "api-key"),
    ("#define API_KEY \"§\"", "api-key"),
    ("SECRET_KEY_BASE=§", "api-key"),
    ("MAILGUN_KEY=§", "api-key"),
    ("API_KEY_OPENAI_2=§", "api-key"),
    ("<key>API_KEY</key>\n<string>§</string>", "api-key"),
    ("<string name=\"maps_api_key\">§</string>", "api-key"),
    ("const secretKey =\n  '§';", "api-key"),
    ("token := \"§\"", "access-token"),
    ("let token = String::from(\"§\");", "access-token"),
    ("process.env.BOT_TOKEN || '§'", "access-token"),
    ("ENV NPM_TOKEN §", "access-token"),
    ("export SESSION_SECRET=§", "named-secret"),
    ("{\\\"jwtSecret\\\":\\\"§\\\"}", "named-secret"),
    ("\"auth\": \"§\"", "named-secret"),
];

#[test]
fn a_generated_value_is_masked_however_it_is_assigned() {
    let mut rng = Rng::with_seed(1);
    for (place, kind) in PLACES {
        for template in ["{a32}", "{h32}", "{u43}", "{b43}=", "{h8}-{h4}-{h4}-{h4}-{h12}"].repeat(8) {
            let text = place.replace(
                '§',
                &sample(&mut rng, &format!("q{template}")[usize::from(!template.contains(['u', 'b']))..]),
            );
            check(&Redactor::builtin(), &[(&text, &place.replace('§', &format!("[REDACTED:{kind}]")))]);
        }
    }
}

#[test]
fn a_password_with_symbols_is_masked_whole() {
    let password = ["xK9#mP2$", "vL8@nQ4!"].concat();
    for place in ["password: §\n", "PASSWORD='§'", "Password=§;", "<password>§</password>"] {
        check(&Redactor::builtin(), &[(&place.replace('§', &password), &place.replace('§', "[REDACTED:password]"))]);
    }
}

#[test]
fn few_generated_passwords_pass_for_words() {
    let (mut rng, redactor) = (Rng::with_seed(2), Redactor::builtin());
    for (template, most) in [("{a12}", 700), ("{a16}", 250), ("{a24}", 25), ("{a32}", 5), ("{h32}", 5)] {
        let is_missed = |_: &i32| redactor.redact(sample(&mut rng, &format!("password={template}"))).count() == 0;
        let missed = (0..10_000).filter(is_missed).count();
        println!("{template}: {missed} of 10,000 missed");
        assert!(missed <= most, "{template}: {missed}");
    }
}

#[test]
fn names_references_cursors_and_public_values_stay() {
    let mut rng = Rng::with_seed(3);
    for text in [
        "password = hunter2; password: correct-horse-battery; password = user.hashedPassword2024",
        "password: ${DB_PASSWORD_2024} token = \"{{ vault_token_v2 }}\" secret: $CI_JOB_JWT_V2_XYZ",
        "secret: projects/acme-4471/secrets/db/versions/3 api_key = \"xxxxxxxxxxxxxxxxxxxxxxxx\"",
        "token = \"1234567890abcdef1234567890abcdef\" passwordRegex = \"^[a-zA-Z0-9!@#]+$\"",
    ] {
        unchanged(&Redactor::builtin(), &[text]);
    }
    for template in [
        "nextPageToken: {a40}",
        "csrf_token={a40}",
        "public_key = \"{b43}=\"",
        "key: {h40}",
        "cacheKey: '{a32}'",
        "password_hash: {a60}",
        "API_KEY_ID={a32}",
        "token: 0x{h40}",
        "STRIPE_KEY=pk_live_{a24}",
        "author: {a32}",
        "<a name=\"token\" value=\"\"/><a name=\"build\" value=\"{a32}\"/>",
    ] {
        unchanged(&Redactor::builtin(), &[&sample(&mut rng, template)]);
    }
}

#[test]
fn a_pair_in_json_gives_its_value_away() {
    let value = sample(&mut Rng::with_seed(4), "{a24}");
    let pairs = |secret| json!([{ "name": "DB_PASSWORD", "value": secret }, { "name": "BUILD", "value": value }]);
    let redacted = Redactor::builtin().redact_json(pairs(value.as_str()));
    assert_eq!((redacted.value(), redacted.count()), (&pairs("[REDACTED:password]"), 1));
}
