//! The bounded map, against a plain list that does the same.

use creel_support::recent::Recent;

#[test]
fn it_holds_the_entries_that_were_used_last_as_far_as_their_sizes_fit() {
    const CAPACITY: usize = 40;
    let (mut rng, recent) = (
        fastrand::Rng::with_seed(1),
        Recent::by_size(CAPACITY, |_, &size| size),
    );
    let mut oldest_first = Vec::<(u8, usize)>::new();
    for _ in 0..5_000 {
        let key = rng.u8(..16);
        let known = oldest_first.extract_if(.., |(it, _)| *it == key).next();
        match rng.u8(..5) {
            0 => recent.remove_where(|&it| it == key),
            1 | 2 => {
                assert_eq!(recent.get(&key), known.map(|(_, size)| size));
                oldest_first.extend(known);
            }
            _ => {
                let size = rng.usize(1..10);
                recent.set(key, size);
                oldest_first.push((key, size));
            }
        }
        while oldest_first.iter().map(|(_, size)| size).sum::<usize>() > CAPACITY {
            oldest_first.remove(0);
        }
    }
}
