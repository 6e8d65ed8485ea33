//! Makes a finding's case as small as it can be while the same thing is still found.

use serde_json::Value;

use super::{Case, Finding, FindingKind};
use crate::Error;

const MAX_ATTEMPTS: usize = 2000;
/// Each smaller case that still hangs costs a whole timeout.
const MAX_HANGS: usize = 16;

/// One way to make a value smaller.
enum Step {
    Set(Value),
    RemoveKey(String),
    RemoveRange(std::ops::Range<usize>),
}

/// Gives `None` for a hang that does not happen again, which was the machine's fault and not the tool's.
pub(super) fn shrink(
    first: Finding,
    mut play: impl FnMut(&Case) -> Result<Vec<Finding>, Error>,
) -> Result<Option<Finding>, Error> {
    let mut again = |case: &Case| play(case).map(|found| found.into_iter().find(|it| it.is_like(&first)));
    let hangs = first.kind == FindingKind::Hang;
    let Some(mut best) = again(&first.case)? else { return Ok((!hangs).then(|| first.clone())) };
    let (mut attempts, mut successes) = (MAX_ATTEMPTS, if hangs { MAX_HANGS } else { usize::MAX });
    'smaller: while successes > 0 {
        let whole = serde_json::to_value(&best.case).unwrap_or_default();
        for (pointer, step) in steps(&whole) {
            let Some(case) = apply(&whole, &pointer, step).filter(|case| *case != best.case) else { continue };
            if let Some(found) = again(&case)? {
                (best, successes) = (found, successes - 1);
                continue 'smaller;
            }
            attempts -= 1;
            if attempts == 0 {
                break 'smaller;
            }
        }
        break;
    }
    Ok(Some(best))
}

/// Every step, breadth first, so that the largest cuts are tried first.
fn steps(whole: &Value) -> Vec<(String, Step)> {
    let (mut pending, mut all) = (std::collections::VecDeque::from([(String::new(), whole)]), Vec::new());
    while let Some((pointer, value)) = pending.pop_front() {
        let mut own = Vec::new();
        match value {
            Value::Object(fields) => {
                for (key, field) in fields {
                    // The version and a call's tool are not inputs.
                    if pointer.contains("/arguments") || !["version", "tool"].contains(&key.as_str()) {
                        own.push(Step::RemoveKey(key.clone()));
                        pending.push_back((format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), field));
                    }
                }
            }
            Value::Array(list) => {
                own.extend(cuts(list.len()).map(Step::RemoveRange));
                pending.extend(list.iter().enumerate().map(|(index, item)| (format!("{pointer}/{index}"), item)));
            }
            Value::String(text) => own.extend(cuts(text.chars().count()).map(Step::RemoveRange)),
            Value::Number(number) if !pointer.ends_with("/status") || pointer.contains("/arguments") => {
                let whole = number.as_i64().unwrap_or(number.as_f64().unwrap_or_default() as i64);
                own.extend([0, whole / 2, whole - whole.signum()].map(|smaller| Step::Set(smaller.into())));
            }
            _ => {}
        }
        all.extend(own.into_iter().map(|step| (pointer.clone(), step)));
    }
    all
}

/// All of it, all but one end, each half, and then single elements of a short one.
fn cuts(length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let large = [0..length, 0..length.saturating_sub(1), 1..length, 0..length / 2, length / 2..length];
    let single = (0..length).filter(move |_| length <= 40).map(|index| index..index + 1);
    large.into_iter().chain(single).filter(|range| !range.is_empty())
}

fn apply(whole: &Value, pointer: &str, step: Step) -> Option<Case> {
    let mut smaller = whole.clone();
    match (smaller.pointer_mut(pointer)?, step) {
        (value, Step::Set(new)) => *value = new,
        (Value::Object(fields), Step::RemoveKey(key)) => fields.retain(|name, _| *name != key),
        (Value::Array(list), Step::RemoveRange(range)) => drop(list.drain(range)),
        (Value::String(text), Step::RemoveRange(range)) => {
            *text = text.chars().enumerate().filter(|(index, _)| !range.contains(index)).map(|(_, c)| c).collect();
        }
        _ => return None,
    }
    serde_json::from_value(smaller).ok()
}
