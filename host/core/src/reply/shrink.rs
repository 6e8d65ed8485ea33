//! Cuts a JSON value down to a size while it keeps its shape, so that it still fits its schema where it can.

use serde_json::Value;

/// What a number, a boolean or `null` counts as.
const SCALAR: usize = 8;

/// How a string that was cut ends.
const CUT: &str = "…[cut]";
/// The key that a cut result gains, if it has no flag `truncated` of its own.
const CUT_KEY: &str = "_truncated";

/// The size of a value in bytes, with its strings counted before escaping.
pub(super) fn measure(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(list) => 2 + list.iter().map(measure).sum::<usize>(),
        Value::Object(fields) => 2 + fields.iter().map(|(key, field)| label(key) + measure(field)).sum::<usize>(),
        _ => SCALAR,
    }
}

fn label(key: &str) -> usize {
    key.len() + 4
}

/// Shortens the largest strings and lists until `value` measures about `room`. Says whether it had to.
pub(super) fn fit(value: &mut Value, room: usize) -> bool {
    if measure(value) <= room {
        return false;
    }
    let mut left = room.saturating_sub(2);
    match value {
        Value::String(text) => {
            text.truncate(text.floor_char_boundary(left.saturating_sub(CUT.len())));
            text.push_str(if left >= CUT.len() { CUT } else { "" });
        }
        Value::Array(list) => {
            let whole = list.iter().take_while(|item| spend(&mut left, measure(item))).count();
            list.truncate(whole.max(usize::from(left > SCALAR)));
            if let (0, Some(only)) = (whole, list.first_mut()) {
                fit(only, left);
            }
        }
        Value::Object(fields) => {
            fields.retain(|key, _| spend(&mut left, label(key) + SCALAR));
            let mut by_size: Vec<_> = fields.values_mut().map(|field| (measure(field), field)).collect();
            by_size.sort_by_key(|(size, _)| *size);
            // Each field gets an equal share of what the smaller ones left.
            for (remaining, (size, field)) in (1..=by_size.len()).rev().zip(by_size) {
                let share = left / remaining;
                fit(field, share + SCALAR);
                left -= share.min(size.saturating_sub(SCALAR));
            }
        }
        _ => return false,
    }
    true
}

/// Makes a result that was cut say so, since some clients show a model nothing else. It gains a key only if it
/// `may_grow`; otherwise a cut string still shows, and a cut list does not.
pub(super) fn mark_cut(value: &mut Value, may_grow: bool) {
    let Value::Object(fields) = value else { return };
    if let Some(Value::Bool(flag)) = fields.get_mut("truncated") {
        *flag = true;
    } else if may_grow {
        fields.insert(CUT_KEY.to_owned(), true.into());
    }
}

fn spend(left: &mut usize, amount: usize) -> bool {
    left.checked_sub(amount).map(|rest| *left = rest).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cut_result_says_so_in_itself() {
        for (mut value, may_grow, expected) in [
            (json!({ "truncated": false }), true, json!({ "truncated": true })),
            (json!({ "rows": [] }), true, json!({ "rows": [], "_truncated": true })),
            (json!({ "rows": [] }), false, json!({ "rows": [] })),
        ] {
            mark_cut(&mut value, may_grow);
            assert_eq!(value, expected);
        }
        let mut text = json!("a".repeat(100));
        assert!(fit(&mut text, 14));
        assert_eq!(text, "aaaa…[cut]");
    }

    #[test]
    fn the_largest_field_is_cut_and_the_shape_stays() {
        let mut value = json!({ "code": 7, "short": "kept", "long": "é".repeat(500), "rows": vec!["abcdefgh"; 100] });
        assert!(!fit(&mut value.clone(), 10_000));
        assert!(fit(&mut value, 200));
        assert!(measure(&value) <= 200, "{value}");
        assert_eq!(
            (&value["code"], &value["short"], &value["rows"][0]),
            (&json!(7), &json!("kept"), &json!("abcdefgh"))
        );
    }
}
