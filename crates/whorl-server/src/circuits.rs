//! The circuits that the server was started with, and their plans for each kind of key.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use whorl::frontend::{KeyOutline, error, listed, quoted};
use whorl::{Circuit, ErrorKind, Options, Params, Program, Speed};
use whorl_protocol::{CircuitInfo, Code};

use crate::support::{Outcome, blocking, lock};

/// Clients can make up parameter sets, so only so many plans of a circuit are kept.
const MAX_PLANS: usize = 8;

pub struct Circuits {
    by_name: BTreeMap<String, Arc<Served>>,
    options: Options,
    takes_insecure: bool,
    /// One plan is made at a time, which bounds the planner's memory.
    planning: Arc<tokio::sync::Mutex<()>>,
}

pub struct Served {
    pub info: CircuitInfo,
    circuit: Circuit,
    /// A refusal is kept too, since it may have taken as long to find.
    plans: Mutex<VecDeque<(KeyOutline, Outcome<Plan>)>>,
}

#[derive(Clone)]
pub struct Plan {
    pub program: Program,
    pub seconds: f64,
    pub run_bytes: u64,
    /// What preparing a key for it adds to the key's file.
    pub prepared_bytes: u64,
}

impl Served {
    fn known_plan(&self, key: &KeyOutline) -> Option<Outcome<Plan>> {
        let plans = lock(&self.plans);
        let found = plans.iter().find(|(other, _)| other.plans_like(key));
        found.map(|(_, plan)| plan.clone())
    }
}

impl Circuits {
    pub fn new(
        circuits: Vec<(String, Circuit)>,
        options: &Options,
        takes_insecure: bool,
    ) -> whorl::Result<Self> {
        let mut by_name = BTreeMap::new();
        for (name, circuit) in circuits {
            if by_name.contains_key(&name) {
                let message = format_args!(
                    "two circuits are called {}; rename one's file",
                    quoted(&name)
                );
                return Err(error(ErrorKind::Circuit, message));
            }
            let circuit = sealed(circuit, options)
                .map_err(|cause| error(cause.kind(), format_args!("{name}: {cause}")))?;
            let served = Served {
                info: CircuitInfo {
                    name: name.clone(),
                    inputs: circuit.inputs().to_vec(),
                    outputs: circuit.outputs().to_vec(),
                },
                circuit,
                plans: Mutex::default(),
            };
            by_name.insert(name, Arc::new(served));
        }
        Ok(Self {
            by_name,
            options: options.clone(),
            takes_insecure,
            planning: Arc::default(),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &CircuitInfo> {
        self.by_name.values().map(|served| &served.info)
    }

    pub fn get(&self, name: &str) -> Outcome<Arc<Served>> {
        self.by_name.get(name).cloned().ok_or_else(|| {
            let (name, others) = (quoted(name), listed(self.by_name.keys()));
            Code::NoCircuit.because(format_args!(
                "no circuit is called {name}; there are {others}"
            ))
        })
    }

    pub async fn plan(&self, served: &Arc<Served>, key: &KeyOutline) -> Outcome<Plan> {
        if let Some(plan) = served.known_plan(key) {
            return plan;
        }
        let turn = self.planning.clone().lock_owned().await;
        if let Some(plan) = served.known_plan(key) {
            return plan;
        }
        let (served, key) = (served.clone(), key.clone());
        let (options, takes_insecure) = (self.options.clone(), self.takes_insecure);
        blocking(move || {
            // An earlier server on this store may have taken keys that this one does not.
            let plan = check_secure(&key, takes_insecure)
                .and_then(|()| plan(&served.circuit, &key, &options));
            let mut plans = lock(&served.plans);
            plans.push_front((key, plan.clone()));
            plans.truncate(MAX_PLANS);
            drop(turn);
            plan
        })
        .await
    }
}

/// The circuit with its plan for the default keys, and with no way left to start Yosys or its ABC. Planning is the
/// last time that either may run: a saved circuit needs neither.
fn sealed(circuit: Circuit, options: &Options) -> whorl::Result<Circuit> {
    let planned = match circuit.clone().precompiled(&Params::default(), options) {
        Ok(planned) => planned,
        // It was made for other parameters, and is planned when a client brings them.
        Err(cause) if cause.kind() == ErrorKind::Params => circuit,
        Err(cause) => return Err(cause),
    };
    Circuit::loader().yosys(false).parse(&planned.to_bytes())
}

fn plan(circuit: &Circuit, key: &KeyOutline, options: &Options) -> Outcome<Plan> {
    let program = key.compile(circuit, options)?;
    Ok(Plan {
        seconds: program.estimate_seconds(Speed::predicted(key.params()), options),
        run_bytes: key.run_bytes(&program, options),
        prepared_bytes: key.prepared_bytes(Some(&program)),
        program,
    })
}

pub fn check_secure(key: &KeyOutline, takes_insecure: bool) -> Outcome<()> {
    if takes_insecure || key.params().is_secure() {
        return Ok(());
    }
    Err(Code::Insecure.because(format_args!(
        "the key's parameters, {}, are not secure; make keys with the default ones, or for a test start \
         the server with --insecure",
        quoted(key.params().name())
    )))
}
