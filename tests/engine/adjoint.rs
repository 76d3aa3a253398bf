//! The gradient of a learned model with every feature of the language, and that computing it allocates nothing.

use isocline::data::{self, Mapping, Wanted, Words};
use isocline::learn::{FreeRun, Problem, Settings};
use isocline::math::Seed;
use isocline::model::Model;
use rand::RngExt;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: every request is passed on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_adjoint_matches_finite_differences_and_allocates_nothing() {
    let model = "
        x' = r*x - f + feed; y' = b*f - y*nn(y, t, hidden = [5], activation = tanh); z' = g - z; C' = f
        f, g = nn(x/r, y*z, hidden = [4, 7], positive = true)
        x(0) ~ lognormal(0, 0.5); z(0) = r^2; C(0) = 0
        r ~ uniform(0.2, 1); b ~ lognormal(-1, 1)
        at t = 1.25: x = x*b + y
        input feed interpolated
        observe caught ~ poisson(change(C))";
    let file = "t,pond,x,y,caught,feed\n0,a,1,2,,0\n0.4,a,,1,3,1\n1.1,a,2,1,1,0\n1.1,a,3,,2,0\n2,a,1,1,0,2\n1,b,2,1,,1\n2.5,b,1,3,4,0\n";
    let wanted = Wanted {
        required: ["x", "y", "caught", "feed"].map(String::from).into(),
        timed: true,
        ..Wanted::default()
    };
    let mapping = Mapping {
        group: Some(Words(vec!["pond".into()])),
        ..Mapping::default()
    };
    let series = data::read("data", file.as_bytes(), &mapping, &wanted).unwrap();
    let problem =
        Problem::new(Model::parse(model).unwrap(), &series, &Settings::default()).unwrap();
    assert_eq!(
        problem.model.unknowns.len(),
        6,
        "two constants, and two starts for each pond"
    );

    let mut run = FreeRun::new(&problem, true);
    let mut rng = Seed(1).rng();
    let parameters: Vec<f64> = (0..problem.parameters())
        .map(|_| rng.random_range(-0.4..0.4))
        .collect();
    let mut gradient = parameters.clone();
    let mut unused = parameters.clone();
    run.loss(&parameters, &mut gradient);
    for (at, slope) in gradient.iter().enumerate() {
        let [up, down] = [1e-5, -1e-5].map(|shift| {
            let mut moved = parameters.clone();
            moved[at] += shift;
            run.loss(&moved, &mut unused)
        });
        let expected = (up - down) / 2e-5;
        assert!(
            expected != 0.0 && (slope - expected).abs() < 1e-6 * (1.0 + expected.abs()),
            "{at}: {slope} {expected}"
        );
    }
    let before = ALLOCATIONS.get();
    assert!(before > 0 && run.loss(&parameters, &mut unused).is_finite());
    assert_eq!(ALLOCATIONS.get(), before);
}
