//! What counts as an identifier. `strict` strikes any that a source lacks, so prose must not.

use creel::identifiers::find;

#[test]
fn paths_urls_and_ids_are_found_whole() {
    for identifier in [
        "src/guard/fit.rs",
        "/etc/nginx/sites",
        "~/notes",
        "Cargo.toml",
        r"C:\Users\me\a.txt",
        "https://example.test/a/b?c=1#d",
        "9fceb02",
        "123e4567-e89b-12d3-a456-426614174000",
        "ORD-48213",
        "ZFA04Y",
        "mia_li_3668",
        "me@example.test",
        "10.0.0.12",
        "v1.2.3",
    ] {
        for text in ["See {}.", "(`{}`), then", r#"{"path": "{}"}"#, "请看{}文件"] {
            let text = text.replace("{}", identifier);
            assert_eq!(find(&text).collect::<Vec<_>>(), [identifier], "{text}");
        }
    }
}

#[test]
fn prose_is_never_an_identifier() {
    let prose = "Use Node.js and/or CI/CD, e.g. read/write/execute 24/7, i.e. a 10-minute, 1500ms \
        or 128k-token job on 2026-05-15 at 10:30. It costs 3.50 or 1,200,000 in UTF-8, SHA-256 or \
        base64 (the 2nd of 3/4; self.value; U.S. etc.).";
    assert_eq!(find(prose).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_code_and_its_tools_print_in_passing_is_no_identifier() {
    let noise = r##"import { a } from "../theme/theme.js"; {"bg": "#343541", "dim": "#2E3440"} 808080
        error TS2554, pi-monorepo@0.0.2, TERM=xterm-256color, mode 100644, **/*.test.ts,
        $(npm root -g)/@scope/pkg/dark.json, at /app/node_modules/x/index.js, toolu_01A2b3C4d5E6f7G8h9"##;
    assert_eq!(find(noise).collect::<Vec<_>>(), [""; 0]);
    let wanted = "Ticket #482139 from src/a.rs and **/etc/app.conf**, then `../b.js`";
    let expected = ["482139", "src/a.rs", "/etc/app.conf", "../b.js"];
    assert_eq!(find(wanted).collect::<Vec<_>>(), expected);
}
