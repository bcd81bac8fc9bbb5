//! A card for each figure, with every engine's value beside its name, and what the figure means.

use crate::replay::Report;
use crate::views::columns::{COLUMNS, Column};
use creel::text::markup;

/// The figures that decide between engines come first.
pub(super) fn html(reports: &[Report]) -> String {
    let mut columns = Vec::from_iter(&COLUMNS);
    columns.sort_by_key(|column| column.headline.is_none());
    String::from_iter(columns.into_iter().map(|column| card(column, reports)))
}

fn card(column: &Column, reports: &[Report]) -> String {
    let Column { name, meaning, .. } = column;
    let class = column.headline.map_or("card", |_| "card headline");
    let rows = String::from_iter(reports.iter().map(|report| row(column, report, reports)));
    format!(
        "<section class=\"{class}\"><h2>{name}</h2><table>{rows}</table><p>{meaning}</p></section>\n"
    )
}

fn row(column: &Column, report: &Report, all: &[Report]) -> String {
    let (engine, text) = (markup(&report.engine), column.text(report));
    let class = match column.is_best(report, all) {
        true => r#" class="best""#,
        false => "",
    };
    let beside = column.headline.map_or_else(String::new, |words| {
        let value = (column.value)(report).unwrap_or(0.0);
        let most = all.iter().filter_map(column.value).fold(0.0, f64::max);
        let width = 100.0 * value / most.max(f64::MIN_POSITIVE);
        let words = words(report);
        format!(
            r#"<td class="bar"><i style="width:{width:.1}%"></i></td><td class="note">{words}</td>"#
        )
    });
    format!(r#"<tr{class}><th scope="row">{engine}</th><td class="value">{text}</td>{beside}</tr>"#)
}
