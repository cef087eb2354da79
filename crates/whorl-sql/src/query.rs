//! The totals that answer a query: for every group that the schema allows, the same few measures.

use std::collections::BTreeSet;

use num_bigint::{BigInt, BigUint};
use rustc_hash::FxHashSet;
use whorl_compile::logic::Signal;
use whorl_compile::slots::{Aggregation, Number};
use whorl_program::message::{listed, quoted};

use crate::bind::{Binder, Bound, Domain, MAX_VALUES, Parameter, Set, links};
use crate::cell::Cell;
use crate::error::{Result, refuse};
use crate::expression::{Aggregate, Comparison, Expression, Operation};
use crate::schema::{Schema, Stored, width};
use crate::syntax::Statement;
use crate::value::Kind;

/// Every possible group costs its own products, whether or not it has rows.
const MAX_GROUPS: usize = 1024;
/// MIN and MAX take a total for each value that they may have, in each group.
const MAX_TOTALS: usize = 8192;

/// The places among `names` of the columns that a query reads, in order. Types are not checked yet.
pub fn named_columns(sql: &str, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let columns: Vec<_> = names
        .iter()
        .map(|name| (name.as_ref(), Kind::Unknown))
        .collect();
    Ok(columns_of(&Statement::parse(sql, &columns)?))
}

fn columns_of(statement: &Statement) -> Vec<usize> {
    let mut named = BTreeSet::new();
    for expression in statement.expressions() {
        expression.walk(&mut |part| {
            if let Operation::Column(column) = part.operation {
                named.insert(column);
            }
        });
    }
    named.into_iter().collect()
}

/// A query that has been checked against a schema, and lowered.
pub struct Query {
    aggregation: Aggregation,
    parameters: Vec<Parameter>,
    parameter_names: BTreeSet<String>,
    fingerprint: String,
    /// Its outputs, HAVING and ORDER BY are given the keys, and after them the measures.
    pub(crate) statement: Statement,
    pub(crate) keys: Vec<Domain>,
    pub(crate) measures: Vec<Measure>,
    pub(crate) groups: Vec<Group>,
    pub(crate) totals: usize,
}

/// An aggregate of the query.
pub(crate) struct Measure {
    pub aggregate: Aggregate,
    pub domain: Domain,
    pub denominator: BigInt,
    /// For MIN and MAX: the codes that it may have, the most extreme first.
    pub candidates: Vec<BigInt>,
}

pub(crate) struct Group {
    /// `None` is NULL.
    pub codes: Vec<Option<BigInt>>,
    /// The place of the total that is zero if the group has no rows.
    pub presence: Option<usize>,
    /// The places of each measure's totals.
    pub places: Vec<Vec<usize>>,
}

/// A total of a measure, over those of a group's rows where the signal holds.
enum Total {
    Count(Signal),
    Any(Signal),
    Sum(Number),
}

impl Query {
    /// Withheld labels are not used, so the server and the key holder come to the same totals.
    pub fn new(sql: &str, schema: &Schema) -> Result<Self> {
        let schema = schema.public();
        let columns = schema.columns().iter();
        let columns: Vec<_> = columns
            .map(|column| (column.name(), column.kind()))
            .collect();
        let mut statement = Statement::parse(sql, &columns)?;
        let fingerprint = fingerprint(sql, &statement, &schema)?;
        let aggregates = separate(&mut statement)?;

        let mut planner = Planner {
            binder: Binder::new(&schema),
            filter: statement.filter.as_ref(),
        };
        let (keys, masks) = planner.groups(&statement.keys)?;
        let (mut measures, mut requests) = (Vec::new(), Vec::new());
        let mut totals = if keys.is_empty() { 0 } else { masks.len() };
        for aggregate in &aggregates {
            let (measure, own) = planner.measure(aggregate, masks.len())?;
            totals += own.len() * masks.len();
            if totals > MAX_TOTALS {
                return Err(aggregate.refusal(format_args!(
                    "with it, the {} groups take more than {MAX_TOTALS} totals; ask for fewer groups or aggregates",
                    masks.len()
                )));
            }
            measures.push(measure);
            requests.push(own);
        }
        let mut aggregation = planner.binder.lowering.aggregation;
        let request = |(codes, mask)| ask(&mut aggregation, codes, mask, &requests);
        let groups = masks.into_iter().map(request).collect();

        let parameters = planner.binder.parameters;
        let mut parameter_names = BTreeSet::new();
        for parameter in &parameters {
            parameter.expression.walk(&mut |part| {
                if let Operation::Parameter(name) = &part.operation {
                    parameter_names.insert(name.clone());
                }
            });
        }
        Ok(Self {
            aggregation,
            parameters,
            parameter_names,
            fingerprint,
            statement,
            keys,
            measures,
            groups,
            totals,
        })
    }

    /// Its columns are those of [`Schema::stored`], and after them those of [`Self::stored_parameters`].
    pub fn aggregation(&self) -> &Aggregation {
        &self.aggregation
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameter_names.iter().map(String::as_str)
    }

    /// Equal for queries with the same words, on columns of the same types. It ties parameters to their query.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn stored_parameters(&self) -> Vec<Stored> {
        let stored = |(index, parameter): (usize, &Parameter)| {
            Stored::bits(
                format!("parameter :{index}"),
                width(&parameter.min, &parameter.max),
            )
        };
        self.parameters.iter().enumerate().map(stored).collect()
    }

    /// The number for each of [`Self::stored_parameters`]. `schema` gives any withheld labels.
    pub fn encode_parameters(
        &self,
        given: &[(String, Cell)],
        schema: &Schema,
    ) -> Result<Vec<BigUint>> {
        let mut seen = BTreeSet::new();
        for (name, _) in given {
            if !self.parameter_names.contains(name) {
                let names = listed(self.parameter_names().map(quoted));
                refuse!(
                    "the query has no parameter {}; it has {names}",
                    quoted(name)
                );
            } else if !seen.insert(name) {
                refuse!(
                    "the parameter {} is given twice; give it once",
                    quoted(name)
                );
            }
        }
        self.parameters
            .iter()
            .map(|parameter| parameter.encode(given, schema))
            .collect()
    }
}

fn fingerprint(sql: &str, statement: &Statement, schema: &Schema) -> Result<String> {
    let mut named: Vec<_> = columns_of(statement)
        .iter()
        .map(|&column| schema.columns()[column].clone())
        .collect();
    named.sort_by(|a, b| a.name.cmp(&b.name));
    let words: Vec<&str> = sql
        .trim()
        .trim_end_matches(';')
        .split_whitespace()
        .collect();
    let text = format!("{}{}", Schema::new(named)?.to_json(), words.join(" "));
    Ok(blake3::hash(text.as_bytes()).to_hex()[..32].into())
}

/// Takes the aggregates out of what is worked out after decryption, and returns them.
fn separate(statement: &mut Statement) -> Result<Vec<Expression>> {
    let mut given = statement.keys.clone();
    let outputs = statement.outputs.iter_mut().map(|(_, output)| output);
    let order = statement.order.iter_mut().map(|sort| &mut sort.by);
    for expression in outputs.chain(&mut statement.having).chain(order) {
        let mut stray = None;
        *expression = expression.with_given(&mut |part| {
            let place = given.iter().position(|known| known == part);
            match part.operation {
                _ if place.is_some() => return place,
                Operation::Aggregate(_) => given.push(part.clone()),
                Operation::Column(_) | Operation::Parameter(_) => stray = Some(part.clone()),
                _ => {}
            }
            matches!(part.operation, Operation::Aggregate(_)).then(|| given.len() - 1)
        });
        if let Some(stray) = stray {
            return Err(stray.refusal(match stray.uses.column {
                true => "a query gives aggregates, not rows; put the column in SUM or the like, or GROUP BY it",
                false => "outside WHERE, GROUP BY and the aggregates, write the constant in place of a parameter",
            }));
        }
    }
    if given.is_empty() {
        refuse!("the query has no aggregate; select COUNT(*), SUM(x) or the like");
    }
    Ok(given.split_off(statement.keys.len()))
}

/// Each group's codes, and the signal for its rows.
type Masks = Vec<(Vec<Option<BigInt>>, Signal)>;

struct Planner<'a> {
    binder: Binder<'a>,
    filter: Option<&'a Expression>,
}

impl Planner<'_> {
    fn groups(&mut self, keys: &[Expression]) -> Result<(Vec<Domain>, Masks)> {
        let chosen = match self.filter {
            Some(filter) => self.binder.truth(filter)?.yes,
            None => Signal::TRUE,
        };
        let (mut domains, mut masks) = (Vec::new(), vec![(Vec::new(), Signal::TRUE)]);
        for key in keys {
            let bound = self.binder.value(key)?;
            let has_null = self.may_be_null(key)?;
            let room = MAX_GROUPS / masks.len().max(1);
            let codes = self.candidates(key, &bound)?;
            let Some(codes) = codes.filter(|codes| codes.len() + usize::from(has_null) <= room)
            else {
                refuse!(
                    "GROUP BY {} may make more than {MAX_GROUPS} groups, as each possible value counts; \
                     group by a CASE or by YEAR(x), narrow it in WHERE, or declare a smaller range or a category",
                    listed(keys.iter().map(|key| &key.source))
                );
            };
            let mut cases = Vec::new();
            for code in codes {
                cases.push((
                    Some(code.clone()),
                    self.passing(key, &bound, Comparison::EQUAL, &code)?,
                ));
            }
            cases.extend(has_null.then_some((None, !bound.known)));
            let mut refined = Masks::new();
            for (codes, mask) in &masks {
                for (code, signal) in &cases {
                    let codes = [codes, std::slice::from_ref(code)].concat();
                    refined.push((codes, self.binder.lowering.and(*mask, *signal)));
                }
            }
            masks = refined;
            domains.push(bound.domain);
        }
        for (_, mask) in &mut masks {
            *mask = self.binder.lowering.and(*mask, chosen);
        }
        Ok((domains, masks))
    }

    fn may_be_null(&mut self, node: &Expression) -> Result<bool> {
        Ok(self.binder.value(node)?.known != Signal::TRUE)
    }

    /// The codes that an expression may have in a row that passes WHERE; `None` if they are very many.
    fn candidates(&mut self, node: &Expression, bound: &Bound) -> Result<Option<Vec<BigInt>>> {
        let Some(mut codes) = bound.term.values(MAX_VALUES) else {
            return Ok(None);
        };
        for condition in self
            .filter
            .map_or(Vec::new(), |filter| links(filter, &Operation::And))
        {
            let test = condition.with_given(&mut |part| (part == node).then_some(0));
            if !test.uses.column && !test.uses.parameter {
                self.binder.lowering.spend(codes.len() * test.size / 4)?;
                let passes = |code: &BigInt| test.evaluate(&[bound.domain.value(code)?]);
                codes.retain(|code| passes(code).ok().is_none_or(|truth| truth.is_true()));
            }
        }
        codes.retain(|_| bound.domain != Domain::Null);
        Ok(Some(codes))
    }

    fn passing(
        &mut self,
        node: &Expression,
        bound: &Bound,
        test: Comparison,
        code: &BigInt,
    ) -> Result<Signal> {
        let lowering = &mut self.binder.lowering;
        let passes = lowering.within(&bound.term, &Set::around(test, code));
        Ok(lowering.and(bound.known, passes.map_err(|error| node.refusal(error))?))
    }

    fn measure(&mut self, node: &Expression, groups: usize) -> Result<(Measure, Vec<Total>)> {
        let Operation::Aggregate(aggregate) = node.operation else {
            unreachable!("only aggregates are measured");
        };
        let bound = self.binder.value(&node.operands[0])?;
        let mut candidates = Vec::new();
        let totals = match aggregate {
            Aggregate::Count => vec![Total::Count(bound.known)],
            Aggregate::Sum => vec![Total::Any(bound.known), self.powers(node, &bound)?.0],
            Aggregate::Average => vec![Total::Count(bound.known), self.powers(node, &bound)?.0],
            Aggregate::Variance { .. } | Aggregate::Deviation { .. } => {
                let (sum, squares) = self.powers(node, &bound)?;
                vec![Total::Count(bound.known), sum, squares]
            }
            Aggregate::Min | Aggregate::Max => {
                let room = MAX_TOTALS / groups.max(1);
                let codes = self.candidates(&node.operands[0], &bound)?;
                candidates = codes.filter(|codes| codes.len() <= room).ok_or_else(|| {
                    node.refusal(format_args!(
                        "MIN and MAX test each possible value, and here there is room for {room}; narrow it in \
                         WHERE, declare a smaller range, or find it in steps with COUNT(*) FILTER (WHERE x < c)"
                    ))
                })?;
                // Whether any row reaches each value tells the extreme, and nothing else.
                let mut reaches = Comparison::AT_MOST;
                if aggregate == Aggregate::Max {
                    candidates.reverse();
                    reaches = reaches.mirrored();
                }
                let total = |code| self.passing(node, &bound, reaches, code).map(Total::Any);
                candidates.iter().map(total).collect::<Result<_>>()?
            }
        };
        let measure = Measure {
            aggregate,
            denominator: bound.denominator(),
            domain: bound.domain,
            candidates,
        };
        Ok((measure, totals))
    }

    /// The sums of the known values, and of their squares.
    fn powers(&mut self, node: &Expression, bound: &Bound) -> Result<(Total, Total)> {
        let lowering = &mut self.binder.lowering;
        let value = lowering
            .number(&bound.term)
            .map_err(|error| node.refusal(error))?;
        let square = lowering.aggregation.mul(value, value);
        let mut sum = |number| Total::Sum(lowering.aggregation.when(bound.known, number));
        Ok((sum(value), sum(square)))
    }
}

/// Asks for one group's totals. Where only their presence matters, rows are not counted for the key holder.
fn ask(
    aggregation: &mut Aggregation,
    codes: Vec<Option<BigInt>>,
    mask: Signal,
    requests: &[Vec<Total>],
) -> Group {
    let mut counted = FxHashSet::default();
    for total in requests.iter().flatten() {
        if let Total::Count(signal) = total {
            counted.insert(*signal);
        }
    }
    let mut place = |total: &Total| match *total {
        Total::Sum(number) => aggregation.sum(mask, number),
        Total::Count(signal) | Total::Any(signal) => {
            let rows = aggregation.logic().and(mask, signal);
            // A count that is asked for anyway serves as well, and is worked out only once.
            match counted.contains(&signal) {
                true => aggregation.count(rows),
                false => aggregation.any(rows),
            }
        }
    };
    Group {
        presence: (!codes.is_empty()).then(|| place(&Total::Any(Signal::TRUE))),
        places: requests
            .iter()
            .map(|totals| totals.iter().map(&mut place).collect())
            .collect(),
        codes,
    }
}
