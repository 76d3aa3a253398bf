//! What each layout offers to someone who has no model yet.

use super::*;

/// The titles, with a star before those that are suggested.
#[track_caller]
fn offers(file: &str, expected: &str) {
    let all = quantities("f", file.as_bytes(), &Mapping::default()).unwrap();
    let title = |it: &Quantity| format!("{}{}", if it.is_suggested { "*" } else { "" }, it.title);
    assert_eq!(
        all.iter().map(title).collect::<Vec<_>>().join("; "),
        expected
    );
}

#[test]
fn columns_that_differ_by_a_mark_are_offered_together() {
    let file = |headers: &str| format!("t,{headers}\n0,1,2,3\n1,4,6,8\n3,5,9,9\n");
    offers(
        &file("OD_1,OD_2,OD_3"),
        "*OD (all 3 replicates); OD_1; OD_2; OD_3; t",
    );
    offers(
        &file("Flask A,Flask B,pH"),
        "*Flask (all 2 replicates); *pH; Flask A; Flask B; All 3 columns, as replicates; t",
    );
    offers(
        &file("Rep1,Rep2,Rep3"),
        "*All 3 columns, as replicates; Rep1; Rep2; Rep3; t",
    );
    offers(
        &file("CD4,CD8,NK"),
        "*CD4; *CD8; *NK; CD (all 2 replicates); All 3 columns, as replicates; t",
    );
    offers(
        "t,od,t,od\n0,1,0,2\n1,3,2,5\n",
        "*od (all 2 replicates); column 2; column 4; column 3; column 1",
    );
}

#[test]
fn labels_are_quantities_unless_they_are_replicates() {
    let file = |header: &str| format!("t,{header},n\n0,Hares,9\n1,Hares,7\n0,Foxes,2\n1,Foxes,4\n");
    offers(&file("species"), "*Hares; *Foxes; n; t");
    offers(&file("what"), "*Hares; *Foxes; n; t");
    offers(&file("site"), "*n; Hares; Foxes; t");
    offers(
        "species,0,1,2\nhare,30,47,70\nlynx,4,6,10\n",
        "*hare; *lynx; value; time",
    );
}

#[test]
fn what_was_measured_comes_before_totals_and_bookkeeping() {
    let both = "All 2 columns, as replicates";
    let cases = "day,So far,New\n5,30,4\n4,26,12\n3,14,8\n2,6,5\n1,1,1\n";
    offers(
        cases,
        &format!("*New; So far (a running total); {both}; day"),
    );
    offers(
        "day,Cumulative cases\n1,1\n2,6\n",
        "*Cumulative cases (a running total); day",
    );
    let doses = "Subject,Wt,Time,conc\n1,70,0,1\n1,70,1,5\n2,81,0,2\n2,81,1,7\n";
    offers(doses, &format!("*conc; *Wt; {both}; Subject; Time"));
    offers("1985;175\n1986;211\n1987;190\n", "*column 2; column 1");
    offers("t,T\n0,90\n1,70\n", "*T; t");
}
