//! What `creel doctor` finds.

/// One line of the report. A warning or a problem says what to do about it.
pub enum Check {
    Fine(String),
    Warning(String),
    Problem(String),
}
