//! Logic as sums and products: the least depth, and then few products.
//!
//! A [`Link`] writes a node as A + B·x for an earlier node x. In a ripple x is the carry, and is such a node in its
//! turn. Two links join into one, since A + B·(A′ + B′·y) = (A + B·A′) + (B·B′)·y. So a chain of n links can be joined
//! as a tree, of depth log n. That serves comparators, adders, wide ANDs and XORs alike.
//!
//! Every node keeps a *jump*: its link, joined with the jumps behind it while they are no deeper, as a binary counter
//! carries. Link 8 of a chain jumps over 8 links, link 7 over 1, link 6 over 2.
//!
//! There are three passes. The first finds each node's jump and least depth. The second goes back from the outputs,
//! and gives each node the cheapest form that is early enough, so what is not on a critical path stays a ripple. The
//! third builds those forms.

use super::cuts::{Link, links};
use super::forms::{Builder, Form};
use crate::logic::{Logic, Node, Signal};

/// A value's depth. The two that are public come before all others.
type Depth = i32;
const ZERO: Depth = -2;
const CONSTANT: Depth = -1;
/// The deadline of a value that may come at any time.
const WHENEVER: Depth = Depth::MAX / 2;

/// The most jumps that are joined to a link, enough for a chain of 4,096.
const MAX_JOINS: usize = 12;

fn product_depth(x: Depth, y: Depth) -> Depth {
    match x.min(y) {
        ZERO => ZERO,
        CONSTANT => x.max(y),
        _ => x.max(y) + 1,
    }
}

/// When factors of these depths are due, if their product is due at `deadline`.
fn factor_deadline(deadline: Depth, x: Depth, y: Depth) -> Depth {
    match x.min(y) {
        ZERO => WHENEVER,
        CONSTANT => deadline,
        _ => deadline - 1,
    }
}

/// The depths of A and B in A + B·origin.
#[derive(Clone, Copy)]
struct Span {
    a: Depth,
    b: Depth,
    origin: usize,
}

impl Span {
    fn level(self) -> Depth {
        self.a.max(self.b)
    }

    fn joined(self, behind: Self) -> Self {
        Self {
            a: self.a.max(product_depth(self.b, behind.a)),
            b: product_depth(self.b, behind.b),
            origin: behind.origin,
        }
    }
}

/// A link, and how many jumps are joined to it.
#[derive(Clone, Copy)]
struct Route {
    link: Link,
    joins: usize,
}

/// What the first pass knows of a node.
#[derive(Clone, Copy)]
struct Timing {
    depth: Depth,
    jump: Span,
    /// How the jump is made. An input is its own A.
    route: Option<Route>,
    /// The products behind the node in its cheapest form, shared among its readers.
    flow: f64,
}

/// The second pass's choices, and the deadlines that follow from them.
struct Choices {
    routes: Vec<Option<Route>>,
    value_due: Vec<Option<Depth>>,
    /// For the jump's A and B.
    jump_due: Vec<Option<[Depth; 2]>>,
}

impl Choices {
    fn need_value(&mut self, node: usize, deadline: Depth) {
        let due = self.value_due[node].get_or_insert(deadline);
        *due = deadline.min(*due);
    }

    fn need_jump(&mut self, node: usize, [a, b]: [Depth; 2]) {
        let due = self.jump_due[node].get_or_insert([a, b]);
        *due = [a.min(due[0]), b.min(due[1])];
    }
}

/// The form of each root. A root comes with the number of products that will follow it.
pub fn lower(logic: &Logic, roots: &[(Signal, usize)], builder: &mut Builder) -> Vec<Form> {
    let signals: Vec<Signal> = roots.iter().map(|root| root.0).collect();
    let (gates, outputs) = logic.in_gates(&signals, 1);
    let chains = Chains::new(&gates, &outputs, builder.modulus());
    let tails = roots.iter().map(|root| root.1 as Depth);
    let choices = chains.choose(&outputs.iter().copied().zip(tails).collect::<Vec<_>>());
    let values = chains.build(&gates, &choices, builder);
    let form = |signal: &Signal| match signal.is_inverted() {
        true => builder.sum(1, &[(-1, &values[signal.node()])]),
        false => values[signal.node()].clone(),
    };
    outputs.iter().map(form).collect()
}

struct Chains {
    links: Vec<Vec<Link>>,
    timings: Vec<Timing>,
}

impl Chains {
    fn new(logic: &Logic, outputs: &[Signal], modulus: u64) -> Self {
        let mut chains = Self {
            links: links(logic, modulus),
            timings: Vec::with_capacity(logic.nodes().len()),
        };
        for (node, readers) in logic.fanouts(outputs).into_iter().enumerate() {
            let mut timing = chains.timing(node);
            timing.flow /= f64::from(readers.max(1));
            chains.timings.push(timing);
        }
        chains
    }

    fn timing(&self, node: usize) -> Timing {
        let leaf_depth = if node == 0 { ZERO } else { 0 };
        let mut best = Timing {
            depth: leaf_depth,
            jump: Span {
                a: leaf_depth,
                b: ZERO,
                origin: 0,
            },
            route: None,
            flow: 0.0,
        };
        let mut best_score = (WHENEVER, 0.0, 0.0);
        let mut least_flow = f64::INFINITY;
        for &link in &self.links[node] {
            let spans = self.spans(link);
            let depths = spans.iter().map(|&span| self.value_depth(span));
            let depth = depths.min().unwrap_or(WHENEVER);
            let carries = |span: &&Span| {
                span.b == CONSTANT || span.level() >= self.timings[span.origin].jump.level()
            };
            let joins = spans[..spans.len() - 1].iter().take_while(carries).count();
            // How full a tree of this depth is: the emptier, the more links fit before it grows.
            let behind = spans[joins..spans.len() - 1].iter();
            let jumps = behind.map(|span| self.timings[span.origin].jump);
            let share = |jump: Span| f64::from(jump.level() - depth).exp2();
            let load: f64 = jumps.chain([spans[joins]]).map(share).sum();
            let flow = self.flow(link, |_| false);
            least_flow = least_flow.min(flow);
            if (depth, load, flow) < best_score {
                best_score = (depth, load, flow);
                best.depth = depth;
                best.jump = spans[joins];
                best.route = Some(Route { link, joins });
            }
            best.flow = least_flow;
        }
        best
    }

    fn span(&self, link: Link) -> Span {
        let [u, v] = link.others.map(|node| self.timings[node].depth);
        let depth = |multiples: [i8; 4]| {
            let depths = [CONSTANT, u, v, product_depth(u, v)].into_iter();
            let used = depths.zip(multiples).filter(|&(_, by)| by != 0);
            used.map(|(depth, _)| depth).max().unwrap_or(ZERO)
        };
        Span {
            a: depth(link.a),
            b: depth(link.b),
            origin: link.pivot,
        }
    }

    /// The link joined with no jump, with one, and so on.
    fn spans(&self, link: Link) -> Vec<Span> {
        let mut span = self.span(link);
        let mut spans = vec![span];
        while span.b != ZERO && spans.len() <= MAX_JOINS {
            span = span.joined(self.timings[span.origin].jump);
            spans.push(span);
        }
        spans
    }

    fn value_depth(&self, span: Span) -> Depth {
        let origin = self.timings[span.origin].depth;
        span.a.max(product_depth(span.b, origin))
    }

    /// The products of a link, and its share of those of the leaves that are not `paid` for.
    fn flow(&self, link: Link, paid: impl Fn(usize) -> bool) -> f64 {
        let with_pivot = link.b[1..] != [0; 3];
        let between_others = link.a[3] != 0 || link.b[3] != 0;
        let leaves = [link.pivot, link.others[0], link.others[1]].into_iter();
        let unpaid = leaves.filter(|&leaf| !paid(leaf));
        let behind: f64 = unpaid.map(|leaf| self.timings[leaf].flow).sum();
        behind + f64::from(u8::from(with_pivot) + u8::from(between_others))
    }

    fn choose(&self, roots: &[(Signal, Depth)]) -> Choices {
        let count = self.timings.len();
        let mut choices = Choices {
            routes: vec![None; count],
            value_due: vec![None; count],
            jump_due: vec![None; count],
        };
        let end = |&(root, tail): &(Signal, Depth)| self.timings[root.node()].depth + tail;
        let depth = roots.iter().map(end).max().unwrap_or(0);
        for &(root, tail) in roots {
            choices.need_value(root.node(), depth - tail);
        }
        for node in (0..count).rev() {
            let Some(jump) = self.timings[node].route else {
                continue;
            };
            if let Some(due) = choices.jump_due[node] {
                self.pass_back(jump, due, &mut choices);
            }
            if let Some(due) = choices.value_due[node] {
                let due = due.max(self.timings[node].depth);
                let route = self.cheapest(node, jump.link, due, &choices);
                let span = self.spans(route.link)[route.joins];
                let factors_due = factor_deadline(due, span.b, self.timings[span.origin].depth);
                if span.b != ZERO {
                    choices.need_value(span.origin, factors_due);
                }
                self.pass_back(route, [due, factors_due], &mut choices);
                choices.routes[node] = Some(route);
            }
        }
        choices
    }

    /// A plain link if one is early enough, and otherwise the quickest one with as few jumps as will do.
    fn cheapest(&self, node: usize, quickest: Link, due: Depth, choices: &Choices) -> Route {
        let flow = |link: &Link| self.flow(*link, |leaf| choices.value_due[leaf].is_some());
        let links = self.links[node].iter().copied();
        let timely = links.filter(|&link| self.value_depth(self.span(link)) <= due);
        if let Some(link) = timely.min_by(|x, y| flow(x).total_cmp(&flow(y))) {
            return Route { link, joins: 0 };
        }
        let mut spans = self.spans(quickest).into_iter();
        let joins = spans.position(|span| self.value_depth(span) <= due);
        Route {
            link: quickest,
            joins: joins.expect("the quickest link has the node's least depth"),
        }
    }

    /// Gives deadlines to the jumps and leaves of a route, from those of its A and B.
    fn pass_back(&self, route: Route, [a_due, mut b_due]: [Depth; 2], choices: &mut Choices) {
        for span in self.spans(route.link)[..route.joins].iter().rev() {
            let behind = self.timings[span.origin].jump;
            let with_a = factor_deadline(a_due, span.b, behind.a);
            let with_b = factor_deadline(b_due, span.b, behind.b);
            choices.need_jump(span.origin, [with_a, with_b]);
            b_due = with_a.min(with_b);
        }
        let Link { others, a, b, .. } = route.link;
        for (multiples, due) in [(a, a_due), (b, b_due)] {
            for (leaf, alone) in others.into_iter().zip([multiples[1], multiples[2]]) {
                if multiples[3] != 0 {
                    choices.need_value(leaf, due - 1);
                } else if alone != 0 {
                    choices.need_value(leaf, due);
                }
            }
        }
    }

    /// Each node's value, where it is needed.
    fn build(&self, logic: &Logic, choices: &Choices, builder: &mut Builder) -> Vec<Form> {
        let mut values = vec![Form::default(); self.timings.len()];
        let mut jumps = vec![[Form::default(), Form::default()]; self.timings.len()];
        for (node, timing) in self.timings.iter().enumerate() {
            if let Node::Input(index) = logic.nodes()[node] {
                values[node] = builder.input(index as usize);
                jumps[node][0] = values[node].clone();
            }
            if let (Some(route), Some(_)) = (timing.route, choices.jump_due[node]) {
                jumps[node] = self.follow(route, &values, &jumps, builder).0;
            }
            if let Some(route) = choices.routes[node] {
                let ([a, b], origin) = self.follow(route, &values, &jumps, builder);
                values[node] = applied(&a, &b, &values[origin], builder);
            }
        }
        values
    }

    /// A route's A and B, and its origin.
    fn follow(
        &self,
        Route { link, joins }: Route,
        values: &[Form],
        jumps: &[[Form; 2]],
        builder: &mut Builder,
    ) -> ([Form; 2], usize) {
        let [u, v] = link.others.map(|node| &values[node]);
        let both = builder.product(u, v);
        let [mut a, mut b] = [link.a, link.b].map(|multiples| {
            let [one, by_u, by_v, by_both] = multiples.map(i64::from);
            builder.sum(one, &[(by_u, u), (by_v, v), (by_both, &both)])
        });
        let mut origin = link.pivot;
        for _ in 0..joins {
            let [behind_a, behind_b] = &jumps[origin];
            a = applied(&a, &b, behind_a, builder);
            b = applied(&Form::default(), &b, behind_b, builder);
            origin = self.timings[origin].jump.origin;
        }
        ([a, b], origin)
    }
}

/// a + b·x.
fn applied(a: &Form, b: &Form, x: &Form, builder: &mut Builder) -> Form {
    let product = builder.product(b, x);
    builder.shortened(builder.sum(0, &[(1, a), (1, &product)]))
}
