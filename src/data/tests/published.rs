//! Other people's files, untouched. They are in the folder that `ISOCLINE_SHARED` names, and not in the repository.

use super::*;

/// A file, the names wanted, the one question's answer if there is one, and what must come out.
struct Case {
    file: &'static str,
    names: &'static str,
    answer: &'static str,
    rows: usize,
    groups: usize,
    begins: &'static str,
    ends: &'static str,
}

#[rustfmt::skip]
const CASES: [Case; 9] = [
    Case { file: "hudson-bay-lynx-hare.csv", names: "hare lynx", answer: "", rows: 21, groups: 1, begins: "1900,30,4 ", ends: " 1920,24.7,8.6" },
    Case { file: "influenza_england_1978_school.csv", names: "in_bed", answer: "", rows: 14, groups: 1, begins: "0,3 ", ends: " 13,4" },
    Case { file: "C1.csv", names: "algae rotifers", answer: "", rows: 366, groups: 1, begins: "0,1.5, 0.95,0.83,5.42 ", ends: " 373.95,0.79,36.52" },
    Case { file: "C9.csv", names: "algae external_medium", answer: "", rows: 141, groups: 1, begins: "0,1.92,160 ", ends: " 140.07,0.5,160" },
    Case { file: "VeilleuxMS_fig11a.csv", names: "didinium", answer: "", rows: 71, groups: 1, begins: "0,5.76 0.5,9.05 ", ends: " 35.06,37.09" },
    Case { file: "blowflies.csv", names: "count", answer: "", rows: 858, groups: 4, begins: "40,3721,1 ", ends: " 720,6803,4" },
    Case { file: "ebola_data.csv", names: "cases", answer: "week", rows: 74, groups: 3, begins: "1,2.244,Guinea ", ends: " 39,299.546,SierraLeone" },
    Case { file: "ebola_data.csv", names: "guinea liberia", answer: "date", rows: 39, groups: 1, begins: "0,2.244, 7,", ends: "" },
    Case { file: "density_data.csv", names: "Ble", answer: "hours", rows: 351, groups: 27, begins: "0,0,Tet / 1 7,0,", ends: " 432,118.040903592427,Tet_Ble_Col / 3" },
];

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ISOCLINE_SHARED")]
fn each_loads_to_the_right_numbers_after_at_most_one_question() {
    let shared = std::env::var_os("ISOCLINE_SHARED").expect("ISOCLINE_SHARED names a folder");
    for case in CASES {
        let file = std::fs::read(
            std::path::Path::new(&shared)
                .join("data/series")
                .join(case.file),
        )
        .expect(case.file);
        let mut keys = String::new();
        if !case.answer.is_empty() {
            let question = refuses(&file, case.names, "", "could each be the time");
            assert!(
                question
                    .choices
                    .iter()
                    .any(|choice| choice.label == case.answer),
                "{question}"
            );
            keys = format!("time = '{}'", case.answer);
        }
        let series =
            load(&file, case.names, &keys).unwrap_or_else(|error| panic!("{}: {error}", case.file));
        assert_eq!(
            (series.rows(), series.groups.len()),
            (case.rows, case.groups),
            "{}",
            case.file
        );
        assert!(
            rows(&series).starts_with(case.begins) && rows(&series).ends_with(case.ends),
            "{}",
            rows(&series)
        );
    }
}
