//! Cells that give a limit in place of a value.

use super::*;

#[test]
fn a_sign_and_a_number_are_a_censored_value() {
    let all = "0,<0.5 1,<=0.5 2,<=0.5 3,2 4,>100 5,>=100 6,>=-1e-7";
    let file = "t,x\n0,<0.5\n1,<= .5\n2,≤0.5\n3,2\n4,> 100\n5,≥1e2\n6,>=-1e-7\n";
    reads(file, "x", "", all);
    reads(
        load(file, "x", "").unwrap().to_table().to_csv(),
        "x",
        "",
        all,
    );
    reads("t;x\n0;< 0,5\n1;2\n2;<1,5\n", "x", "", "0,<0.5 1,2 2,<1.5");
    reads(
        "t,x\n0,<0.5 mg\n1,2 mg\n2,< 1 mg\n",
        "x",
        "",
        "0,<0.5 1,2 2,<1",
    );
    reads("x\n<0.5\n<0.5\n2\n<0.5\n", "-x", "", "<0.5 <0.5 2 <0.5");
    reads("t,x\n0,<1\n1,<1\n", "x", "", "0,<1 1,<1");
    reads("t,x\n0,1\n1,2\n2,>999\n", "x", "", "0,1 1,2 2,>999");
    let long = "t,kind,n\n0,x,<1\n0,y,3\n1,x,<1\n1,y,>9\n";
    reads(long, "x y", "", "0,<1,3 1,<1,>9");
    reads("kind,0,1,2\nx,<1,<1,4\ny,3,2,1\n", "x", "", "0,<1 1,<1 2,4");
    let notes = load(long, "y", "").unwrap().notes;
    assert!(
        notes.iter().any(|note| note.contains("above 9 in 1 row")),
        "{notes:?}"
    );
}

#[test]
fn a_time_a_label_and_a_header_are_not_censored() {
    refuses("t,x\n0,1\n<1,2\n2,3\n", "x", "", "which is not a number");
    let ages = "t,age,x\n0,<5,1\n1,<5,2\n0,>=5,3\n1,>=5,4\n";
    reads(ages, "x", "", "0,1,<5 1,2,<5 0,3,>=5 1,4,>=5");
    let keys = "columns = { x = '<5' }";
    reads("place,<5,>65\na,1,2\nb,3,4\n", "-x", keys, "1 3");
}

#[test]
fn a_study_that_set_such_cells_aside_keeps_its_meaning() {
    let file = "t,x\n0,2\n1,<0.5\n2,BLQ\n";
    reads(file, "x", "missing = ['<0.5', 'BLQ']", "0,2 1, 2,");
    reads(file, "x", "ignore = { x = [3, 4] }", "0,2 1, 2,");
    reads(file, "x", "omit = [3, 4]", "0,2");
}

#[test]
fn a_word_is_asked_for_its_limit() {
    for word in ["BLQ", "<LOD", "< loq", "n.d."] {
        let file = format!("t,x\n0,{word}\n1,3\n2,0.7\n3,{word}\n");
        let outcomes = ["0,<0.7 1,3 2,0.7 3,<0.7", "0, 1,3 2,0.7 3,", "1,3 2,0.7"];
        asks(
            file,
            "x",
            "below a limit, but does not say what the limit is",
            &outcomes,
        );
    }
    let file = "t,x\n0,BLQ\n1,3\n2,>ULOQ\n3,<0.1\n";
    refuses(file, "x", "lower_limit.x = 0.5", "`>ULOQ` under `x`");
    let keys = "lower_limit.x = 0.5\nupper_limit.x = 9";
    reads(file, "x", keys, "0,<0.5 1,3 2,>9 3,<0.1");
    reads("x\nBLQ\n3\n4\n", "-x", keys, "<0.5 3 4");
}

#[test]
fn rounding_leaves_limits_and_other_columns_alone() {
    let file = "t,x,y\n0,2.5,0.5\n1,3.5,1.5\n2,<0.5,1\n3,-0.2,1\n";
    reads(file, "x y", "round = 'x'", "0,2,0.5 1,4,1.5 2,<0.5,1 3,0,1");
}
