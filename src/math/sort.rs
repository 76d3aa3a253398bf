//! Stable sorts that share one copy of the standard library's, which otherwise adds a kilobyte to the poster at each use.

use std::cmp::Ordering;

pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.is_sorted_by(|a, b| compare(a, b).is_le()) {
        return;
    }
    let mut sources = ranked(items.len(), &|a, b| compare(&items[a], &items[b]));
    for place in 0..items.len() {
        // An item whose place has been filled was swapped to where that place's own came from.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
        items.swap(place, sources[place]);
    }
}

pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

#[inline(never)]
fn ranked(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<_> = (0..count).collect();
    places.sort_by(|&a, &b| compare(a, b));
    places
}

#[test]
fn it_is_the_standard_stable_sort() {
    let mut rng = super::Seed(1).rng();
    for count in 0..200 {
        let mut own: Vec<_> = (0..count).collect();
        super::shuffle(&mut own, &mut rng);
        let mut standard = own.clone();
        standard.sort_by_key(|it| it % 7);
        sort_by_key(&mut own, |it| it % 7);
        assert_eq!(own, standard);
    }
}
