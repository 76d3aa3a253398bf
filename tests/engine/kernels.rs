//! Generated code, run natively and by an independent WebAssembly engine, against the interpreter and against plain recursion.

use isocline::kernel::{ENTRY, HOST, Kernel, LANES, MEMORY, generate};
use isocline::math::{Rng, Seed};
use isocline::model::{Binary, Function, Graph, Node, Op, Signature, Tail, Tape, Unary, Variable};
use rand::RngExt;
use wasmi::{Caller, Engine, Linker, Memory, MemoryType, Module, Store};

const SIGNATURE: Signature = Signature {
    passed: &[Variable::State(0), Variable::State(1)],
    fixed: &[Variable::Unknown(0)],
    live: &[Variable::Time],
};
const AWKWARD: [f64; 8] = [0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, 1e-310, 1e300];

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.random_range(0..from.len() as u32) as usize]
}

fn number(rng: &mut Rng) -> f64 {
    if rng.random_bool(0.15) {
        pick(rng, &AWKWARD)
    } else {
        rng.random_range(-1.0..3.0)
    }
}

fn random_expressions(rng: &mut Rng, size: u32, calls: bool) -> (Graph, Vec<Node>) {
    use Binary::*;
    let mut graph = Graph::default();
    let variables = [
        SIGNATURE.passed,
        SIGNATURE.fixed,
        SIGNATURE.live,
        &[Variable::Noise(0)],
    ]
    .concat();
    let mut nodes: Vec<_> = variables
        .into_iter()
        .map(|variable| graph.variable(variable))
        .collect();
    let noise = graph.variable(Variable::Noise(0));
    for _ in 0..size {
        let [a, b, c] = [(); 3].map(|()| pick(rng, &nodes));
        nodes.push(match rng.random_range(0..11) {
            10 => {
                let root = graph.unary(Unary::RoughSqrt, a);
                graph.multiply(root, noise)
            }
            0 => graph.constant(number(rng)),
            1 => graph.unary(
                pick(
                    rng,
                    &[Unary::Negate, Unary::Abs, Unary::Sqrt, Unary::RoughSqrt],
                ),
                a,
            ),
            2 => graph.select(a, b, c),
            3 if calls => graph.call(pick(rng, &Function::ALL), a),
            4 if calls => graph.power(a, b),
            5 if calls => graph.tail(pick(rng, &Tail::ALL), [a, b, c, a]),
            _ => graph.binary(
                pick(
                    rng,
                    &[
                        Add,
                        Subtract,
                        Multiply,
                        Divide,
                        Min,
                        Max,
                        Less,
                        LessOrEqual,
                        Equal,
                    ],
                ),
                a,
                b,
            ),
        });
    }
    let outputs = (0..size.div_ceil(2)).map(|_| pick(rng, &nodes)).collect();
    (graph, outputs)
}

/// Runs a module over slots, passed values, noises and outputs that lie one after another in its memory.
fn run_module(module: &[u8], regions: [&[u8]; 4]) -> Vec<f64> {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let mut linker = Linker::<()>::new(&engine);
    let content = regions.concat();
    let memory = Memory::new(
        &mut store,
        MemoryType::new(content.len().div_ceil(1 << 16) as u32, None),
    )
    .unwrap();
    memory.write(&mut store, 0, &content).unwrap();
    linker.define(HOST, MEMORY, memory).unwrap();
    for function in Function::ALL {
        let host = move |mut caller: Caller<()>, x: u32, y: u32, out: u32, lanes: u32| {
            let bytes = memory.data_mut(&mut caller);
            for lane in 0..lanes {
                let at =
                    |address: u32| (address + 8 * lane) as usize..(address + 8 * lane + 8) as usize;
                let [x, y] =
                    [x, y].map(|address| bytemuck::pod_read_unaligned(&bytes[at(address)]));
                bytes[at(out)].copy_from_slice(&function.apply(x, y).to_le_bytes());
            }
        };
        linker
            .func_wrap(HOST, &format!("{function:?}"), host)
            .unwrap();
    }
    for tail in Tail::ALL {
        let host = move |mut caller: Caller<()>, first: u32, _: u32, out: u32, lanes: u32| {
            let bytes = memory.data_mut(&mut caller);
            for lane in 0..lanes as usize {
                let arguments = std::array::from_fn(|index| {
                    let address = first as usize + 8 * (index * lanes as usize + lane);
                    bytemuck::pod_read_unaligned(&bytes[address..][..8])
                });
                bytes[out as usize + 8 * lane..][..8]
                    .copy_from_slice(&tail.apply(arguments).to_le_bytes());
            }
        };
        linker.func_wrap(HOST, &format!("{tail:?}"), host).unwrap();
    }
    let instance = linker
        .instantiate_and_start(&mut store, &Module::new(&engine, module).unwrap())
        .unwrap();
    let start = |region: usize| {
        regions[..region]
            .iter()
            .map(|bytes| bytes.len() as u32)
            .sum::<u32>()
    };
    let entry = instance
        .get_typed_func::<(u32, u32, u32, u32), ()>(&store, ENTRY)
        .unwrap();
    entry
        .call(&mut store, (0, start(1), start(2), start(3)))
        .unwrap();
    memory.data(&store)[start(3) as usize..content.len()]
        .chunks(8)
        .map(bytemuck::pod_read_unaligned)
        .collect()
}

fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values
        .iter()
        .map(|value| (!value.is_nan()).then(|| value.to_bits()))
        .collect()
}

fn check<const N: usize>(rng: &mut Rng, graph: &Graph, outputs: &[Node]) {
    let [x, y, unknown, time, noise] = [(); 5].map(|()| [(); N].map(|()| number(rng)));
    let noise = noise.map(|value| value as f32);
    let run = |mut kernel: Kernel<N>| {
        let mut out = vec![[0.0; N]; outputs.len()];
        kernel.fix(&[unknown]);
        kernel.live()[0] = time;
        let slots = kernel.slots().as_flattened().to_vec();
        kernel.call(&[x, y], &[noise], &mut out);
        (slots, out)
    };
    let (slots, interpreted) = run(Kernel::interpreted(graph, &SIGNATURE, outputs));

    let native = Kernel::new(graph, &SIGNATURE, outputs);
    #[cfg(all(target_arch = "x86_64", unix))]
    assert_eq!(
        native.is_compiled(),
        is_x86_feature_detected!("avx2"),
        "the self-check must not hide a fault"
    );
    assert_eq!(
        bits(run(native).1.as_flattened()),
        bits(interpreted.as_flattened())
    );

    let module = generate(&Tape::new(graph, &SIGNATURE, outputs), N);
    let passed = [x, y];
    let blank = vec![0; 8 * N * outputs.len()];
    let regions = [
        bytemuck::cast_slice(&slots),
        bytemuck::cast_slice(passed.as_flattened()),
        bytemuck::cast_slice(&noise),
        &blank,
    ];
    assert_eq!(
        bits(&run_module(&module, regions)),
        bits(interpreted.as_flattened())
    );

    let is_kick = |a, b| {
        matches!(
            (graph.op(a), graph.op(b)),
            (
                Op::Unary(Unary::RoughSqrt, _),
                Op::Variable(Variable::Noise(_))
            )
        )
    };
    let lane = N - 1;
    let mut values = vec![0.0; graph.size()];
    for node in graph.needed(outputs) {
        let of = |operand: Node| values[operand.index()];
        values[node.index()] = match graph.op(node) {
            Op::Constant(bits) => f64::from_bits(bits),
            Op::Variable(Variable::State(index)) => passed[index][lane],
            Op::Variable(Variable::Time) => time[lane],
            Op::Variable(Variable::Noise(_)) => noise[lane].into(),
            Op::Variable(_) => unknown[lane],
            Op::Unary(unary, a) => unary.apply(of(a)),
            Op::Binary(Binary::Multiply, a, b) if is_kick(a, b) || is_kick(b, a) => {
                (of(a) as f32 * of(b) as f32).into()
            }
            Op::Binary(binary, a, b) => binary.apply(of(a), of(b)),
            Op::Call(function, a, b) => function.apply(of(a), of(b)),
            Op::Tail(tail, arguments) => tail.apply(arguments.map(of)),
            Op::Select(test, yes, no) => of(if of(test) != 0.0 { yes } else { no }),
        };
    }
    let direct: Vec<_> = outputs.iter().map(|node| values[node.index()]).collect();
    assert_eq!(
        bits(&direct),
        bits(
            &interpreted
                .iter()
                .map(|lanes| lanes[lane])
                .collect::<Vec<_>>()
        )
    );
}

#[test]
fn generated_code_and_the_interpreter_agree_to_the_bit() {
    let mut rng = Seed(1).rng();
    for case in 0..600 {
        let (graph, outputs) = random_expressions(&mut rng, 1 + case % 60, case % 3 > 0);
        check::<1>(&mut rng, &graph, &outputs);
        check::<LANES>(&mut rng, &graph, &outputs);
        [check::<4>, check::<8>, check::<12>][case as usize / 3 % 3](&mut rng, &graph, &outputs);
    }
}

#[test]
fn they_agree_on_a_tape_too_long_for_one_stretch() {
    let mut rng = Seed(2).rng();
    let (graph, outputs) = random_expressions(&mut rng, 20_000, false);
    assert!(Tape::new(&graph, &SIGNATURE, &outputs).body.len() > 10_000);
    check::<1>(&mut rng, &graph, &outputs);
    check::<LANES>(&mut rng, &graph, &outputs);
}

#[test]
#[should_panic(expected = "6 lanes")]
fn no_code_is_generated_for_lanes_that_it_would_overrun() {
    generate(&Tape::default(), 6);
}

#[test]
fn a_tape_beyond_the_reach_of_an_offset_is_interpreted() {
    let mut graph = Graph::default();
    let far = graph.variable(Variable::Noise(1 << 26));
    assert!(!Kernel::<LANES>::new(&graph, &Signature::default(), &[far]).is_compiled());
}
