//! A window as a treemap in SVG, in which area is tokens.

use std::cmp::Reverse;
use std::fmt;

use streemap::Rect;

use super::figures::{exact, rough};
use super::tile::{Group, Tile, total};
use super::{Inspection, PALETTE};
use creel::text::markup;

const WIDTH: f64 = 1200.0;
const HEIGHT: f64 = 760.0;
const MARGIN: f64 = 32.0;
const MAP: Rect<f64> = Rect {
    x: MARGIN,
    y: 112.0,
    w: WIDTH - 2.0 * MARGIN,
    h: 568.0,
};
/// A generous width for a character of a label, which SVG cannot measure.
const CHAR_WIDTH: f64 = 7.0;

const STYLE: &str = "\
text { fill: #1d2126; font: 12px Inter, system-ui, sans-serif; }
rect { fill: currentColor; }
.paper { fill: #faf9f6; }
.track { fill: #e6e3db; }
.title { font-size: 22px; font-weight: 600; }
.muted { fill: #676c73; font-size: 13px; }
.tile rect { stroke: #faf9f6; }
.tile text { fill: #14171a; }
.tile .name { font-weight: 600; }
@media (prefers-color-scheme: dark) {
  text { fill: #e8e6e1; }
  .paper { fill: #14171a; }
  .track { fill: #2d3339; }
  .muted { fill: #9aa0a7; }
  .tile rect { stroke: #14171a; }
}";

impl Inspection {
    /// The window as a treemap: the text of an SVG file.
    pub fn map(&self) -> String {
        fmt::from_fn(|f| self.write_map(f)).to_string()
    }

    fn write_map(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}">
<title>{name}</title>
<style>{PALETTE}{STYLE}</style>
<rect class="paper" width="100%" height="100%"/>
<text class="title" x="{MARGIN}" y="48">{name}</text>
<text class="muted" x="{MARGIN}" y="72">{fill} · engine {engine} · {source}</text>
<rect class="track" x="{MARGIN}" y="88" width="{}" height="8"/>"#,
            MAP.w,
            name = markup(&self.session.session),
            fill = self.fill(),
            engine = markup(&self.session.engine),
            source = self.source_in_words(),
        )?;

        let tiles = self.tiles();
        let groups = Group::ALL.map(|(group, label)| {
            let tiles: Vec<_> = tiles.iter().filter(|t| t.group == group).collect();
            let tokens = total(tiles.iter().copied());
            ((group, label, tiles), tokens)
        });
        let groups: Vec<_> = groups.into_iter().filter(|&(_, t)| t > 0).collect();
        let (mut x, full) = (MARGIN, f64::from(self.budget.max(self.tokens)));
        for (column, ((group, label, _), tokens)) in groups.iter().enumerate() {
            let width = MAP.w * *tokens as f64 / full;
            let key = MARGIN + column as f64 * MAP.w / Group::ALL.len() as f64;
            writeln!(
                f,
                r#"<g class="{group}"><rect x="{x:.2}" y="88" width="{width:.2}" height="8"/><g transform="translate({key} 704)"><rect width="12" height="12" rx="2"/><text x="18" y="10">{label}</text><text class="muted" x="18" y="28">{}</text></g></g>"#,
                exact(*tokens),
            )?;
            x += width;
        }
        for ((_, _, tiles), place) in squarify(groups, MAP) {
            let weighed = tiles.into_iter().map(|tile| (tile, tile.tokens.into()));
            for (tile, place) in squarify(weighed.collect(), place) {
                write_tile(f, tile, place)?;
            }
        }
        writeln!(f, "</svg>")
    }
}

/// Shares a rectangle out among the things that weigh anything.
fn squarify<T>(things: Vec<(T, u64)>, whole: Rect<f64>) -> impl Iterator<Item = (T, Rect<f64>)> {
    let mut placed = Vec::from_iter(
        things
            .into_iter()
            .map(|(thing, weight)| (thing, weight, whole)),
    );
    placed.retain(|&(_, weight, _)| weight > 0);
    placed.sort_by_key(|&(_, weight, _)| Reverse(weight));
    streemap::squarify(
        whole,
        &mut placed,
        |it| it.1 as f64,
        |it, place| it.2 = place,
    );
    placed.into_iter().map(|(thing, _, place)| (thing, place))
}

fn write_tile(f: &mut fmt::Formatter, tile: &Tile, place: Rect<f64>) -> fmt::Result {
    let Rect {
        x,
        y,
        w: width,
        h: height,
    } = place;
    // A nested `svg` cuts off what overflows it.
    write!(
        f,
        r#"<svg class="tile {}" x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}"><title>{}: {} tokens</title><rect width="100%" height="100%"/>"#,
        tile.group,
        markup(&tile.name),
        exact(tile.tokens),
    )?;
    let room = ((width - 10.0) / CHAR_WIDTH) as usize;
    if room >= 6 && height >= 24.0 {
        let name = match tile.name.chars().count() > room {
            true => format!("{:.*}…", room - 1, tile.name),
            false => tile.name.clone(),
        };
        let name = markup(&name);
        write!(f, r#"<text class="name" x="7" y="17">{name}</text>"#)?;
        if height >= 40.0 {
            let tokens = rough(tile.tokens.into());
            write!(f, r#"<text x="7" y="33">{tokens}</text>"#)?;
        }
    }
    writeln!(f, "</svg>")
}
