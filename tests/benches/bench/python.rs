//! A warm call to the Python example, with a fresh interpreter, redaction and an audit record each time.

use serde_json::json;
use toolmoat_tests::{Checks, Project};

use crate::measure::Target::AtMost;
use crate::measure::Timing;

const ROWS: usize = 10;

pub fn run() {
    let project = Project::new("python");
    project.copy("guest-tools/examples/csv-summary/app.py", "app.py").build();
    let rows: String = (0..ROWS).map(|row| format!("city {},{row},{row}.5\n", row % 3)).collect();
    project.world.put("small.csv", format!("city,visits,price\n{rows}"));
    let host = project.host("read = ['.']");
    let call = || assert_eq!(host.call_blocking("csv_summary", json!({ "path": "small.csv" })).data()["rows"], ROWS);
    let median = Timing::of(2_000, call).print(&format!("csv_summary, {ROWS} rows")).median();
    AtMost(3.0).judge(median.as_secs_f64() * 1e3, "ms");
}
