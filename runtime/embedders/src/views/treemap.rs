//! Shares a rectangle out by weight, in rows that keep the shares close to square.

#[derive(Clone, Copy, Debug)]
pub(super) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// A place for each thing that weighs anything. Together they cover `free`, without overlap.
pub(super) fn squarify<T>(mut things: Vec<(T, u64)>, mut free: Rect) -> Vec<(T, Rect)> {
    things.retain(|&(_, weight)| weight > 0);
    things.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
    let total: u64 = things.iter().map(|&(_, weight)| weight).sum();
    let scale = free.width * free.height / total as f64;
    let areas: Vec<_> = things.iter().map(|&(_, w)| w as f64 * scale).collect();

    let (mut places, mut queue) = (Vec::new(), &areas[..]);
    while !queue.is_empty() {
        // Rows run along the shorter side.
        let wide = free.width >= free.height;
        let turn = |rect: Rect| if wide { rect } else { rect.transposed() };
        let mut space = turn(free);
        let (row, rest) = queue.split_at(row_length(queue, space.height));
        let width = row.iter().sum::<f64>() / space.height;
        let (x, mut y) = (space.x, space.y);
        for height in row.iter().map(|area| area / width) {
            places.push(turn(Rect {
                x,
                y,
                width,
                height,
            }));
            y += height;
        }
        space.x += width;
        space.width -= width;
        (free, queue) = (turn(space), rest);
    }
    let things = things.into_iter().map(|(thing, _)| thing);
    things.zip(places).collect()
}

/// How many of these areas, the largest first, to take before a row's most oblong one gets worse.
fn row_length(areas: &[f64], side: f64) -> usize {
    let (mut total, mut best) = (0.0, f64::INFINITY);
    let worse = areas.iter().position(|area| {
        total += area;
        let square = (total / side).powi(2);
        let before = std::mem::replace(&mut best, (areas[0] / square).max(square / area));
        best > before
    });
    worse.unwrap_or(areas.len())
}

impl Rect {
    fn transposed(self) -> Self {
        Self {
            x: self.y,
            y: self.x,
            width: self.height,
            height: self.width,
        }
    }
}
