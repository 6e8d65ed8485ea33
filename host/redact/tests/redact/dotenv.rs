//! Which values of a dotenv file count as credentials.

use toolmoat_redact::credentials_in_dotenv;

#[test]
fn credentials_are_taken_whole_and_ordinary_values_are_left() {
    let (password, drawn) = (["Tr0ub4dor-", "horse"].concat(), ["q7Zp3M5xK2w6", "R4tBn8Vd1Hc9"].concat());
    for (lines, expected) in [
        (format!("DB_PASSWORD={password}\r\n"), Some(&password)),
        (format!("export SMTP_PASS=\"{password}\" # the \"old\" one"), Some(&password)),
        (format!("not a line\nJWT_SECRET = '{password}'"), Some(&password)),
        (format!("# API_TOKEN={password} # rotated"), Some(&password)),
        (format!("DATABASE_URL=postgres://app:{password}@db/app"), Some(&password)),
        (format!("MAILER={drawn}"), Some(&drawn)),
        (format!("CLIENT_ID={drawn}\nNEXT_PUBLIC_MAPS_KEY={drawn}\nGREETING={password}"), None),
        ("NODE_ENV=development\nPORT=30003000\nDB_PASSWORD=postgres\nTOKEN_TTL=3600seconds".into(), None),
        ("API_KEY=your-key-goes-here\nSECRET=${OTHER_SECRET}\nTLS_KEY=/etc/tls.key\nPASSWORD=".into(), None),
        ("AUTH0_DOMAIN=dev-x8k2j3h4.us.auth0.com\nAUTH_USER_MODEL=accounts.User\nAUTH_MODE=oidc-2024".into(), None),
        ("# Auth: Supabase2\nDB_PASSWORD=Password".into(), None),
        ("DB_USER=shop_app1\nDB_PASSWORD=shop_app1".into(), None),
    ] {
        assert_eq!(credentials_in_dotenv(&lines), Vec::from_iter(expected.cloned()), "{lines}");
    }
}
