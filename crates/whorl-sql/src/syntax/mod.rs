//! From a query's text to typed expressions. Whatever is not understood is refused, never ignored.

mod call;
mod scalar;

use std::sync::Arc;

use sqlparser::ast;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};
use whorl_program::message::{quoted, shortened};

use self::scalar::{Aliases, Scope};
use crate::error::{Error, Result, refuse};
use crate::expression::{Expression, Node, Operation};
use crate::value::{Kind, Value};

const MAX_BYTES: usize = 64 << 10;
/// Names and operators. Constants do not count, so a list after IN may be long.
const MAX_WORDS: usize = 4096;
const MAX_NESTING: usize = 40;
/// The parser's tree is as deep as a chain of operators is long, and is shown and dropped recursively. Only
/// the pages that are touched take memory.
const STACK_BYTES: usize = 256 << 20;

pub struct Statement {
    /// With their names.
    pub outputs: Vec<(String, Expression)>,
    pub filter: Option<Expression>,
    pub keys: Vec<Expression>,
    pub having: Option<Expression>,
    pub order: Vec<Sort>,
    pub offset: usize,
    pub limit: usize,
}

pub struct Sort {
    pub by: Expression,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Statement {
    /// Columns are numbered by their place in `columns`.
    pub fn parse(sql: &str, columns: &[(&str, Kind)]) -> Result<Self> {
        std::thread::scope(|threads| {
            let work = || read_query(&parse_tree(sql)?, &mut Scope::new(columns));
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            match thread.spawn_scoped(threads, work) {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(error) => refuse!("cannot start a thread to read the query: {error}"),
            }
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let outputs = self.outputs.iter().map(|(_, output)| output);
        let order = self.order.iter().map(|sort| &sort.by);
        outputs
            .chain(&self.filter)
            .chain(&self.keys)
            .chain(&self.having)
            .chain(order)
    }
}

fn parse_tree(sql: &str) -> Result<ast::Query> {
    if sql.len() > MAX_BYTES {
        refuse!(
            "the query is longer than {} KiB; shorten it",
            MAX_BYTES >> 10
        );
    }
    let dialect = DuckDbDialect {};
    let tokens = Tokenizer::new(&dialect, sql.trim_start_matches('\u{feff}'))
        .tokenize_with_location()
        .map_err(|error| unreadable(error.into()))?;
    check_size(tokens.iter().map(|token| &token.token))?;
    let mut statements = Parser::new(&dialect)
        .with_recursion_limit(3 * MAX_NESTING)
        .with_tokens_with_locations(tokens)
        .parse_statements()
        .map_err(unreadable)?;
    match (statements.pop(), statements.is_empty()) {
        (Some(ast::Statement::Query(query)), true) => Ok(*query),
        (None, _) => refuse!("the query is empty; try SELECT COUNT(*) FROM t"),
        (_, false) => refuse!("the text has several statements; give one query at a time"),
        (Some(other), _) => refuse!("{}: only SELECT can be run", source(&other)),
    }
}

fn check_size<'a>(tokens: impl Iterator<Item = &'a Token>) -> Result<()> {
    let (mut words, mut nesting) = (0, 0usize);
    for token in tokens {
        match token {
            Token::Whitespace(_) | Token::Comma => {}
            Token::Number(..) | Token::SingleQuotedString(_) => {}
            Token::LParen | Token::LBracket | Token::LBrace => nesting += 1,
            Token::RParen | Token::RBracket | Token::RBrace => nesting = nesting.saturating_sub(1),
            Token::Char(letter @ ('‘' | '’' | '“' | '”')) => {
                refuse!(
                    "the query has the curly quote {letter}; write ' around text and \" around names"
                )
            }
            _ => words += 1,
        }
        if nesting > MAX_NESTING {
            return Err(unreadable(ParserError::RecursionLimitExceeded));
        }
        if words > MAX_WORDS {
            refuse!("the query has more than {MAX_WORDS} names and operators; shorten it");
        }
    }
    Ok(())
}

fn unreadable(error: ParserError) -> Error {
    Error(match error {
        ParserError::RecursionLimitExceeded => {
            format!("the query is nested more than {MAX_NESTING} deep; simplify it")
        }
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            let cause = cause.replace(char::is_control, " ");
            match cause.rsplit_once(" at Line: ") {
                Some((cause, place)) => {
                    let place = shortened(&place.replace("Column:", "column"));
                    format!(
                        "the query is not valid SQL, at line {place}: {}",
                        shortened(cause)
                    )
                }
                None => format!("the query is not valid SQL: {}", shortened(&cause)),
            }
        }
    })
}

/// A part of the query, for a message.
fn source(part: &impl ToString) -> Arc<str> {
    quoted(part.to_string().trim()).into()
}

const ONE_TABLE: &str = "a query reads one table; join the tables before they are encrypted";
const NO_SUBQUERY: &str =
    "a subquery is not supported; run it first, and give its result as a constant or a parameter";

fn read_query(query: &ast::Query, scope: &mut Scope<'_>) -> Result<Statement> {
    if let Some(with) = &query.with {
        refuse!("{}: {NO_SUBQUERY}", source(with));
    }
    let ast::SetExpr::Select(select) = &*query.body else {
        refuse!(
            "{}: only a single SELECT can be run; run each on its own",
            source(&query.body)
        );
    };
    check_clauses(query, select)?;
    read_from(&select.from, scope)?;

    let filter = select.selection.as_ref();
    for item in &select.projection {
        let output = read_output(item, scope)?;
        scope.outputs.push(output);
    }
    let filter = filter.map(|filter| scope.condition(filter)).transpose()?;
    let keys = read_keys(select, scope)?;
    if let Some(part) = filter.iter().chain(&keys).find(|part| part.uses.aggregate) {
        return Err(part.refusal("WHERE and GROUP BY cannot hold an aggregate; test it in HAVING"));
    }
    let having = select.having.as_ref();
    let having = having.map(|having| scope.condition(having)).transpose()?;
    let order = match &query.order_by {
        Some(order) => read_order(order, scope)?,
        None => Vec::new(),
    };
    let (offset, limit) = read_limit(query, scope)?;
    Ok(Statement {
        outputs: std::mem::take(&mut scope.outputs),
        filter,
        keys,
        having,
        order,
        offset,
        limit,
    })
}

fn check_clauses(query: &ast::Query, select: &ast::Select) -> Result<()> {
    let order = query.order_by.as_ref();
    let has_own_order =
        select.cluster_by.len() + select.distribute_by.len() + select.sort_by.len() > 0;
    let clauses = [
        ("FETCH", query.fetch.is_some()),
        ("FOR", !query.locks.is_empty() || query.for_clause.is_some()),
        ("SETTINGS", query.settings.is_some()),
        ("FORMAT", query.format_clause.is_some()),
        ("|>", !query.pipe_operators.is_empty()),
        (
            "INTERPOLATE",
            order.is_some_and(|order| order.interpolate.is_some()),
        ),
        (
            "DISTINCT ON",
            matches!(select.distinct, Some(ast::Distinct::On(_))),
        ),
        ("TOP", select.top.is_some()),
        ("EXCLUDE", select.exclude.is_some()),
        ("INTO", select.into.is_some()),
        ("LATERAL VIEW", !select.lateral_views.is_empty()),
        ("PREWHERE", select.prewhere.is_some()),
        ("CONNECT BY", !select.connect_by.is_empty()),
        ("CLUSTER, DISTRIBUTE or SORT BY", has_own_order),
        ("WINDOW", !select.named_window.is_empty()),
        ("QUALIFY", select.qualify.is_some()),
        ("AS VALUE", select.value_table_mode.is_some()),
    ];
    match clauses.iter().find(|(_, is_used)| *is_used) {
        Some((clause, _)) => refuse!(
            "{clause} is not supported; a query has SELECT, FROM, WHERE, GROUP BY, HAVING, ORDER BY and LIMIT"
        ),
        None => Ok(()),
    }
}

fn read_from(from: &[ast::TableWithJoins], scope: &mut Scope<'_>) -> Result<()> {
    let table = match from {
        [] => refuse!("the query has no FROM; write FROM t, where any name will do"),
        [table] => table,
        [first, second, ..] => refuse!(
            "{}: {ONE_TABLE}",
            source(&format!("FROM {first}, {second}"))
        ),
    };
    if let Some(join) = table.joins.first() {
        refuse!("{}: {ONE_TABLE}", source(join));
    }
    let written = table.relation.to_string();
    let (name, alias) = match &table.relation {
        ast::TableFactor::Table { name, alias, .. } => (name, alias),
        ast::TableFactor::Derived { .. } => refuse!("{}: {NO_SUBQUERY}", source(&written)),
        _ => refuse!("{}: {ONE_TABLE}", source(&written)),
    };
    // Anything more, such as a sample or new names for the columns, would change the answer.
    let plain = match alias {
        Some(alias) if alias.explicit => format!("{name} AS {}", alias.name),
        Some(alias) => format!("{name} {}", alias.name),
        None => name.to_string(),
    };
    if written != plain {
        refuse!(
            "{}: FROM takes only a name, and any will do",
            source(&written)
        );
    }
    let last = name.0.last().and_then(|part| part.as_ident());
    let names = last
        .into_iter()
        .chain(alias.as_ref().map(|alias| &alias.name));
    scope.table_names = names.map(|name| name.value.to_lowercase()).collect();
    Ok(())
}

fn read_output(item: &ast::SelectItem, scope: &Scope<'_>) -> Result<(String, Expression)> {
    match item {
        ast::SelectItem::ExprWithAlias { expr, alias } => {
            Ok((alias.value.clone(), scope.read(expr)?))
        }
        ast::SelectItem::UnnamedExpr(expr) => {
            let output = scope.read(expr)?;
            let name = match output.operation {
                Operation::Column(column) => scope.columns[column].0.into(),
                _ => expr.to_string(),
            };
            Ok((name, output))
        }
        _ => refuse!(
            "{}: a query gives aggregates, not rows; select COUNT(*), SUM(x) or the like",
            source(item)
        ),
    }
}

fn read_keys(select: &ast::Select, scope: &Scope<'_>) -> Result<Vec<Expression>> {
    let outputs = || scope.outputs.iter().map(|(_, output)| output.clone());
    let is_distinct = matches!(select.distinct, Some(ast::Distinct::Distinct));
    let mut keys: Vec<Expression> = match &select.group_by {
        ast::GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
            let keys = keys.iter().map(|key| scope.output_or_expression(key));
            keys.collect::<Result<_>>()?
        }
        ast::GroupByExpr::All(modifiers) if modifiers.is_empty() => outputs()
            .filter(|output| output.uses.column && !output.uses.aggregate)
            .collect(),
        other => refuse!("{}: run a query for each grouping", source(other)),
    };
    if is_distinct {
        if !keys.is_empty() || select.having.is_some() || outputs().any(|one| one.uses.aggregate) {
            refuse!("SELECT DISTINCT cannot go with GROUP BY or aggregates; leave out DISTINCT");
        }
        keys.extend(outputs());
    }
    let mut distinct = Vec::new();
    for key in keys {
        if !distinct.contains(&key) {
            distinct.push(key);
        }
    }
    Ok(distinct)
}

fn read_order(order: &ast::OrderBy, scope: &mut Scope<'_>) -> Result<Vec<Sort>> {
    let sort = |by: Expression, options: &ast::OrderByOptions| {
        if matches!(options.sort, Some(ast::OrderBySort::Using(_))) {
            refuse!("{}: write ASC or DESC in place of USING", source(order));
        }
        Ok(Sort {
            by,
            descending: matches!(options.sort, Some(ast::OrderBySort::Desc)),
            nulls_first: options.nulls_first.unwrap_or(false),
        })
    };
    let mut sorts = Vec::new();
    match &order.kind {
        ast::OrderByKind::All(options) => {
            for (_, output) in &scope.outputs {
                sorts.push(sort(output.clone(), options)?);
            }
        }
        ast::OrderByKind::Expressions(items) => {
            for item in items {
                // As in standard SQL, only a bare name prefers an output to a column.
                scope.aliases = match item.expr {
                    ast::Expr::Identifier(_) => Aliases::BeforeColumns,
                    _ => Aliases::AfterColumns,
                };
                sorts.push(sort(
                    scope.output_or_expression(&item.expr)?,
                    &item.options,
                )?);
            }
        }
    }
    Ok(sorts)
}

fn read_limit(query: &ast::Query, scope: &Scope<'_>) -> Result<(usize, usize)> {
    let (offset, limit) = match &query.limit_clause {
        None => (None, None),
        Some(ast::LimitClause::LimitOffset {
            limit,
            offset,
            limit_by,
        }) if limit_by.is_empty() => (offset.as_ref().map(|offset| &offset.value), limit.as_ref()),
        Some(other) => refuse!("{}: write LIMIT n OFFSET m", source(other)),
    };
    let count = |part: Option<&ast::Expr>| part.map(|part| whole(&*scope.read(part)?)).transpose();
    Ok((
        count(offset)?.unwrap_or(0),
        count(limit)?.unwrap_or(usize::MAX),
    ))
}

/// The value of a constant that must be a whole number.
fn whole<T: TryFrom<num_bigint::BigInt>>(constant: &Node) -> Result<T> {
    let number = match constant.as_literal() {
        Some(Value::Number(number)) if number.is_integer() => number.to_integer().try_into().ok(),
        _ => None,
    };
    number
        .ok_or_else(|| constant.refusal("a constant whole number of a fitting size is needed here"))
}
