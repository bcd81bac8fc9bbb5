//! A report as JUnit XML, which CI systems display.

use super::{CheckResult, Report, Status};
use creel::text::markup;

impl Report {
    /// One test case for each check. JUnit has no warnings, so those pass, with output.
    pub fn to_junit(&self) -> String {
        let cases: String = self.checks.iter().map(test_case).collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
             <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n\
             {cases}</testsuite>\n</testsuites>\n",
            markup(&self.guest),
            self.checks.len(),
            self.count(Status::Fail),
            self.count(Status::Skip),
        )
    }
}

fn test_case(check: &CheckResult) -> String {
    let (group, name) = check.id.split_once('.').unwrap_or_default();
    let lines: Vec<_> = check.explanation().lines().map(markup).collect();
    let text = lines.join("\n");
    let body = match check.status {
        Status::Pass => String::new(),
        Status::Warn => format!("<system-out>warning: {text}</system-out>"),
        Status::Fail => {
            let message = text.lines().next().unwrap_or_default();
            format!(r#"<failure message="{message}">{text}</failure>"#)
        }
        Status::Skip => {
            let reason = markup(check.reason.as_deref().unwrap_or_default());
            format!(r#"<skipped message="{reason}"/>"#)
        }
    };
    format!("  <testcase classname=\"{group}\" name=\"{name}\">{body}</testcase>\n")
}
