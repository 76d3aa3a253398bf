//! One branch of roots, followed until it leaves the range or closes, with the places where its stability changes.

use super::field::{Field, across, between, distance};
use super::search::SAME_ROOT;
use super::stability::{Kind, Stability};
use crate::math::dot;
use crate::optim::{add_scaled, difference};

/// Steps along a branch, in places. Two bifurcations that undo each other within the longest would be missed.
const LONGEST_STEP: f64 = 0.02;
const FIRST_STEP: f64 = 1e-3;
const SHORTEST_STEP: f64 = 1e-9;
const GROWTH: f64 = 1.6;
/// A step may turn the tangent by 8 degrees, and be corrected by this share of its length.
const LEAST_COSINE: f64 = 0.99;
const MOST_CORRECTION: f64 = 0.2;
/// A branch that goes this many scales out is off to infinity.
const FARTHEST: f64 = 30.0;
const MOST_STEPS: usize = 3000;
/// This many halvings place a change within 1e-10 of the range.
const HALVINGS: usize = 28;

#[derive(Clone)]
pub struct Node {
    pub place: Vec<f64>,
    pub stability: Stability,
}

pub struct Branch {
    /// In steps of a map. It is 1 for equilibria.
    pub period: usize,
    /// In order along it. A bifurcation has one on each side.
    pub nodes: Vec<Node>,
}

pub struct Bifurcation {
    pub kind: Kind,
    pub place: Vec<f64>,
    pub period: usize,
    /// If the branch is stable on one side, whether that is the side of the lower values.
    pub is_stable_below: Option<bool>,
}

impl Branch {
    /// Both ways from a root. Adds what it meets to `bifurcations`.
    pub fn through(
        field: &mut Field,
        root: &[f64],
        period: usize,
        bifurcations: &mut Vec<Bifurcation>,
    ) -> Self {
        let mut walk = Walk {
            field,
            period,
            bifurcations,
        };
        let mut direction = across(walk.field.size());
        let (onward, is_closed) = walk.follow(root, &direction).unwrap_or_default();
        direction.iter_mut().for_each(|part| *part = -*part);
        let back = (!is_closed)
            .then(|| walk.follow(root, &direction))
            .flatten();
        let back = back
            .into_iter()
            .flat_map(|(nodes, _)| nodes.into_iter().skip(1).rev());
        Self {
            period,
            nodes: back.chain(onward).collect(),
        }
    }

    /// Each of its stretches that spans a share of the range, as the place there and the stability.
    pub fn at(&self, share: f64) -> impl Iterator<Item = (Vec<f64>, Stability)> {
        self.nodes.windows(2).filter_map(move |pair| {
            let [from, to] = [0, 1].map(|end| pair[end].place[pair[end].place.len() - 1]);
            let spans = (from <= share) != (to <= share);
            spans.then(|| {
                (
                    between(&pair[0].place, &pair[1].place, (share - from) / (to - from)),
                    pair[0].stability,
                )
            })
        })
    }

    pub fn holds(&self, field: &mut Field, root: &[f64]) -> bool {
        let normal = across(field.size());
        self.at(root[field.size()]).any(|(place, _)| {
            let is_near = distance(&place, root) < LONGEST_STEP * size_of(root);
            is_near
                && field
                    .corrected(place, &normal, self.period)
                    .is_none_or(|it| distance(&it, root) < SAME_ROOT)
        })
    }
}

/// Steps lengthen with this, so that a branch to infinity gets there soon.
fn size_of(place: &[f64]) -> f64 {
    place.iter().fold(1.0, |size, part| part.abs().max(size))
}

struct Walk<'a, 'b> {
    field: &'a mut Field<'b>,
    period: usize,
    bifurcations: &'a mut Vec<Bifurcation>,
}

impl Walk<'_, '_> {
    fn node(&mut self, place: Vec<f64>) -> Option<Node> {
        let linearised = self.field.linearise(&place, self.period);
        let stability = Stability::new(&linearised, self.field.skeleton.step.is_some())?;
        Some(Node { place, stability })
    }

    /// The nodes from a root on, and whether they came back to it.
    fn follow(&mut self, root: &[f64], direction: &[f64]) -> Option<(Vec<Node>, bool)> {
        let first_tangent = self.field.linearise(root, self.period).tangent(direction)?;
        let mut tangent = first_tangent.clone();
        let mut nodes = vec![self.node(root.to_vec())?];
        let mut length = FIRST_STEP;
        for _ in 0..MOST_STEPS {
            let last = nodes[nodes.len() - 1].clone();
            let Some((mut node, turned)) = self.step(&last.place, &tangent, length) else {
                length *= 0.5;
                if length < SHORTEST_STEP {
                    break;
                }
                continue;
            };
            let has_left = !self.field.allows(&node.place);
            if has_left {
                // It may end where it meets another branch, which tells of that point itself.
                let [inside, _] =
                    self.locate(&last.place, &node.place, |field, place| field.allows(place));
                let near = between(&last.place, &inside, 1.0 - FIRST_STEP);
                let near = self
                    .field
                    .corrected(near.clone(), &tangent, self.period)
                    .unwrap_or(near);
                node = Node {
                    place: inside,
                    ..self.node(near).unwrap_or(last.clone())
                };
            }
            let size = self.field.size();
            self.add_changes(&mut nodes, &node, tangent[size] * turned[size] < 0.0);
            let passes_root = dot(&difference(root, &last.place), &tangent) > 0.0
                && dot(&difference(root, &node.place), &turned) <= 0.0;
            let is_closed = passes_root
                && distance(root, &last.place) < length
                && dot(&turned, &first_tangent) > 0.0;
            let size = size_of(&node.place);
            nodes.push(node);
            if has_left || is_closed || size > FARTHEST {
                return Some((nodes, is_closed));
            }
            tangent = turned;
            length = (GROWTH * length).min(LONGEST_STEP * size);
        }
        Some((nodes, false))
    }

    /// The next node and its tangent. Nothing if the step is too long to be sure of keeping to the branch.
    fn step(&mut self, from: &[f64], tangent: &[f64], length: f64) -> Option<(Node, Vec<f64>)> {
        let mut predicted = from.to_vec();
        add_scaled(&mut predicted, length, tangent);
        let place = self
            .field
            .corrected(predicted.clone(), tangent, self.period)?;
        let turned = self.field.linearise(&place, self.period).tangent(tangent)?;
        let is_sure = distance(&place, &predicted) < MOST_CORRECTION * length
            && dot(tangent, &turned) > LEAST_COSINE;
        Some((is_sure.then(|| self.node(place))??, turned))
    }

    /// Adds each change of stability between the last of the nodes and `next`, between which the branch may turn back.
    fn add_changes(&mut self, nodes: &mut Vec<Node>, next: &Node, turns_back: bool) {
        let size = self.field.size();
        let is_map = self.field.skeleton.step.is_some();
        let period = self.period;
        // No more can change than there are eigenvalues.
        for _ in 0..size {
            let last = nodes[nodes.len() - 1].clone();
            if last.stability.unstable == next.stability.unstable {
                return;
            }
            let [before, after] = self.locate(&last.place, &next.place, |field, place| {
                let stability = Stability::new(&field.linearise(place, period), is_map);
                stability.is_some_and(|it| it.unstable == last.stability.unstable)
            });
            let Some(mut after) = self.node(after) else {
                return;
            };
            let kind = match after.stability.nearest {
                Kind::Branch if turns_back => Kind::Fold,
                kind => kind,
            };
            if after.stability.unstable == next.stability.unstable {
                after.stability = next.stability;
            }
            let stable_side = [&last, next]
                .into_iter()
                .find(|it| it.stability.unstable == 0);
            self.bifurcations.push(Bifurcation {
                kind,
                period,
                is_stable_below: stable_side.map(|it| it.place[size] < before[size]),
                place: before.clone(),
            });
            nodes.extend([
                Node {
                    place: before,
                    ..last
                },
                after,
            ]);
        }
    }

    /// By bisection along the branch: the last place after `from` at which a test holds, and the first at which it fails.
    fn locate(
        &mut self,
        from: &[f64],
        to: &[f64],
        holds: impl Fn(&mut Field, &[f64]) -> bool,
    ) -> [Vec<f64>; 2] {
        let normal = difference(to, from);
        let mut ends = [from.to_vec(), to.to_vec()];
        for _ in 0..HALVINGS {
            let middle = between(&ends[0], &ends[1], 0.5);
            // Where two branches cross, Newton's method may stall or stray, but the chord is by then as good.
            let corrected = self.field.corrected(middle.clone(), &normal, self.period);
            let corrected = corrected.filter(|it| {
                distance(it, &middle) < MOST_CORRECTION * distance(&ends[0], &ends[1])
            });
            let middle = corrected.unwrap_or(middle);
            let end = usize::from(!holds(self.field, &middle));
            ends[end] = middle;
        }
        ends
    }
}
