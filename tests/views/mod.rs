//! The whole window, the context views and the comparison of engines. The page's own tests need a
//! browser, and are in `browser/`.

mod compare;
mod context;
mod skills;
mod window;

use creel::window::{Sizes, Window, Workspace};
use creel::{Config, Session};

use crate::support::Home;

/// The workspace in the folder `agent`.
fn workspace(home: &Home, config: &Config) -> Workspace {
    Workspace::read(&home.path("agent"), &config.bootstrap).unwrap()
}

fn window(home: &Home, session: &Session) -> Window {
    let workspace = workspace(home, session.runtime().config());
    Window::next(session, Some(&workspace), Some("mock/m1")).unwrap()
}

fn sizes(window: &Window) -> Sizes {
    Sizes::of(&window.request(1)).unwrap()
}

/// The words of the line that starts so.
#[track_caller]
fn row<'a>(text: &'a str, start: &str) -> Vec<&'a str> {
    let line = text.lines().find_map(|line| line.strip_prefix(start));
    let line = line.unwrap_or_else(|| panic!("no line starts with {start:?}:\n{text}"));
    line.split_whitespace().collect()
}
