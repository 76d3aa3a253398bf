//! The gradient of a learned model with every feature of the language, and that computing it allocates nothing.

use isocline::data::{self, AtEvents, Mapping, Wanted, Words};
use isocline::learn::{FreeRun, Settings, TrainingProblem};
use isocline::math::Seed;
use isocline::model::Model;
use isocline::solve::{self, Method};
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

const MODEL: &str = "
    x' = r*x - f + feed; y' = b*f - y*nn(y, t, hidden = [5], activation = tanh); z' = g - z; C' = f
    f, g = nn(x/r, y*z, hidden = [4, 7], positive = true)
    x(0) ~ lognormal(0, 0.5); z(0) = r^2; C(0) = 0
    r ~ uniform(0.2, 1); b ~ lognormal(-1, 1)
    at t = 1.1: x = x*b + y
    input feed interpolated
    observe caught ~ poisson(change(C, over = 0.9)*(1 + feed))";
const FILE: &str = "t,pond,x,y,caught,feed\n0,a,1,2,,0\n0.4,a,,1,3,1\n1.1,a,2,1,1,0\n1.1,a,3,,2,1\n\
                    1.5,a,1,1,2,1\n2,a,1,1,0,2\n1,b,2,1,,1\n2.5,b,1,3,4,0\n";

fn problem(model: &str, solver: &solve::Settings, at_events: AtEvents) -> TrainingProblem {
    let wanted = Wanted {
        required: ["x", "y", "caught", "feed"].map(String::from).into(),
        timed: true,
        ..Wanted::default()
    };
    let mapping = Mapping {
        group: Some(Words(vec!["pond".into()])),
        at_events: Some(at_events),
        ..Mapping::default()
    };
    let series = data::read("data", FILE.as_bytes(), &mapping, &wanted).unwrap();
    let model = Model::parse(model).unwrap();
    TrainingProblem::new(model, &series, solver, &Settings::default()).unwrap()
}

/// Compares the adjoint with central differences in every parameter. Returns how often a further loss allocates.
fn check(problem: &TrainingProblem, tolerance: f64) -> u64 {
    let mut run = FreeRun::new(problem, true);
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
            expected != 0.0 && (slope - expected).abs() < tolerance * (1.0 + expected.abs()),
            "{:?}, {at}: {slope} {expected}",
            problem.solver
        );
    }
    let before = ALLOCATIONS.get();
    assert!(before > 0 && run.loss(&parameters, &mut unused).is_finite());
    ALLOCATIONS.get() - before
}

#[test]
fn the_adjoint_of_every_method_matches_finite_differences_and_allocates_nothing() {
    let cases = [
        (Method::Auto, AtEvents::After, 1e-6),
        (Method::Auto, AtEvents::Before, 1e-6),
        (Method::Tsit5, AtEvents::After, 1e-6),
        (Method::Euler, AtEvents::After, 1e-6),
        // Its Jacobians are taken one correction short of where Newton's method ends.
        (Method::Stiff, AtEvents::After, 1e-5),
    ];
    for (method, at_events, tolerance) in cases {
        let solver = solve::Settings {
            method,
            ..Default::default()
        };
        let problem = problem(MODEL, &solver, at_events);
        let unknowns = problem.model.unknowns.len();
        assert_eq!(unknowns, 6, "two constants, and two starts for each pond");
        assert_eq!(check(&problem, tolerance), 0);
    }
}

#[test]
fn the_adjoint_follows_switches_at_unknown_times_that_may_recur() {
    let switching = "z' = g - z + if(t < day, y, 0) + if(sin(w*t) > 0, 1, 0)";
    let model = MODEL.replace("z' = g - z", switching);
    let model = format!("{model}\nday ~ uniform(1.2, 1.9); w ~ uniform(4, 6)");
    // A switch's term is that of the equations, which differs from that of the steps by the solver's error.
    let problem = problem(&model, &Default::default(), AtEvents::After);
    assert_eq!(check(&problem, 1e-4), 0);
}

#[test]
fn the_adjoint_follows_doses_unknown_event_times_and_steady_starts() {
    let model = MODEL.replace("z' = g - z", "z' = g - z + s").replace(
        "input feed interpolated",
        "input feed interpolated; lag ~ uniform(0.1, 0.3); day ~ uniform(1.2, 1.45)
        at each feed: z = z + feed*x
        at each feed after lag: y = y + b*feed
        at t = day every 0.35 + lag until 2.2: z = z*t + feed
        s' = b + feed - r*s^2; s(0) = steady",
    );
    for at_events in [AtEvents::Before, AtEvents::After] {
        check(&problem(&model, &Default::default(), at_events), 2e-4);
    }
}
