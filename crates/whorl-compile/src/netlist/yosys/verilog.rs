//! Verilog, elaborated by Yosys into one module of word-level cells.
//!
//! Yosys runs twice. The first run only parses, and shows which modules there are. The second
//! elaborates a wrapper that holds the chosen top with its parameters, so a module is built only
//! with the parameters that the design gives it.

use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::path::Path;

use rustc_hash::FxHashSet;

use super::FLATTEN;
use super::process::{Log, Message, Scratch, Version, failed};
use crate::netlist::json::{TopCandidate, choose_top};
use crate::netlist::text::{self, listed, quoted};
use crate::netlist::{Error, Options};

/// Elaborates the wrapper's one instance and makes that the top. No pass that could choose a value
/// for an undefined bit is run: `opt_muxtree` only cuts branches that cannot be taken.
const ELABORATE: &str = "hierarchy -top whorl$top; setattr -mod -set top 1 whorl$top/c:* %M; \
    delete whorl$top; proc -noopt; opt_muxtree";

/// Before this release, a flip-flop with several asynchronous controls may get their priority wrong.
const ORDERS_ASYNCHRONOUS_CONTROLS: Version = (0, 45);

/// Warnings about how Yosys works, which say nothing of the design.
const NOISE: [&str; 3] = [
    "Replacing memory",
    "Complex async reset",
    "Could not find interface instance",
];

/// More would bury the result.
const MAX_WARNINGS: usize = 20;

/// The design as JSON. `text` is the file at `path`.
pub fn elaborate(
    path: &Path,
    text: &str,
    options: &Options,
    warnings: &mut Vec<Error>,
) -> Result<String, Error> {
    let scratch = Scratch::new()?;
    let version = scratch.yosys_version()?;
    let mut project = Project::new(&scratch, path, text, options)?;
    let modules = project.parse()?;
    let top = modules.choose_top(options.top.as_deref())?;
    let wrapper = scratch.write("wrapper.v", wrapper(top, &options.parameters)?)?;
    // The buffers keep two drivers of one wire apart.
    let script = format!(
        "{}read_verilog -noblackbox {wrapper}; {ELABORATE}; {FLATTEN}; insbuf; write_json {}",
        project.reading_script(""),
        scratch.path("design.json")
    );
    let messages = project.run(&script)?.checked()?;
    let is_complex = |message: &&Message| message.text.starts_with("Complex async reset");
    if let Some(message) = messages.iter().find(is_complex)
        && version < ORDERS_ASYNCHRONOUS_CONTROLS
    {
        return Err(Error::new(format!(
            "Yosys {}.{} may get the priority of a set and a reset wrong ({}); use Yosys 0.45 or \
             later, or one asynchronous control for each register",
            version.0,
            version.1,
            message.text.trim_end_matches('.')
        )));
    }
    warnings.extend(worth_showing(messages, modules.has_interfaces));
    scratch.read_text("design.json")
}

fn worth_showing(mut messages: Vec<Message>, has_interfaces: bool) -> Vec<Error> {
    let mut seen = FxHashSet::default();
    messages.retain(|message| {
        // Yosys builds a module once before it knows its interfaces' members, such as `bus.data`.
        let name = message.text.strip_suffix("' is implicitly declared.");
        let is_member = has_interfaces && name.is_some_and(|name| name.contains('.'));
        let is_noise = NOISE.iter().any(|noise| message.text.starts_with(noise));
        !is_member && !is_noise && seen.insert(message.clone())
    });
    let shown = messages.iter().take(MAX_WARNINGS);
    let mut warnings: Vec<Error> = shown.map(Message::warning).collect();
    if messages.len() > MAX_WARNINGS {
        let more = messages.len() - MAX_WARNINGS;
        warnings.push(Error::new(format!("Yosys has {more} more warnings")));
    }
    warnings
}

/// The design's files, as Yosys is given them.
struct Project<'a> {
    scratch: &'a Scratch,
    /// The main file's, where Yosys runs.
    folder: &'a Path,
    files: Vec<ProjectFile>,
    include_flags: String,
    /// Scratch paths, and the paths that the user knows them by.
    aliases: Vec<(String, String)>,
}

struct ProjectFile {
    /// The copy in the scratch folder.
    copy: String,
    shown: String,
    has_modules: bool,
    /// It is read as SystemVerilog, unless that fails on a name such as `bit`.
    is_plain_verilog: bool,
}

impl<'a> Project<'a> {
    fn new(
        scratch: &'a Scratch,
        path: &'a Path,
        text: &str,
        options: &Options,
    ) -> Result<Self, Error> {
        let mut project = Self {
            scratch,
            folder: folder_of(path),
            files: Vec::new(),
            include_flags: String::new(),
            aliases: Vec::new(),
        };
        project.add_file(Path::new("the defines"), &defines(&options.defines)?)?;
        project.add_file(path, text)?;
        for source in &options.sources {
            project.add_file(&source.path, &text::decode(&source.bytes))?;
        }
        // Headers and packages must be read before the modules that use them.
        project.files.sort_by_key(|file| file.has_modules);
        for (number, folder) in options.include_folders.iter().enumerate() {
            if !folder.is_dir() {
                let folder = folder.display();
                return Err(Error::new(format!(
                    "the include folder {folder} does not exist, or is not a folder"
                )));
            }
            let link = project.link(&format!("include{number}"), folder)?;
            project.include_flags += &format!(" -I{link}");
        }
        Ok(project)
    }

    fn link(&mut self, name: &str, folder: &Path) -> Result<String, Error> {
        let link = self.scratch.link(name, folder)?;
        let shown = folder.join("").display().to_string();
        self.aliases.push((format!("{link}/"), shown));
        Ok(link)
    }

    fn add_file(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let number = self.files.len();
        let folder = self.link(&format!("folder{number}"), folder_of(path))?;
        // Yosys takes the copy for a file in its original's folder, and so finds the includes and
        // memory images beside that.
        let name = format!("{folder}/.source");
        let mut contents = format!("`file_push \"{name}\"\n");
        for line in text::all_lines(text) {
            contents += line;
            contents += "\n";
        }
        contents += "`file_pop\n";
        let shown = path.display().to_string();
        self.aliases.insert(0, (name, shown.clone()));
        let copy = self.scratch.write(&format!("source{number}.v"), contents)?;
        self.aliases.push((copy.clone(), shown.clone()));
        self.files.push(ProjectFile {
            copy,
            shown,
            has_modules: text.contains("endmodule"),
            is_plain_verilog: false,
        });
        Ok(())
    }

    /// Commands that parse every file. With a `dump` file, their syntax trees are appended to it.
    fn reading_script(&self, dump: &str) -> String {
        let command = match dump {
            "" => "read_verilog".to_owned(),
            _ => format!("tee -q -a {dump} read_verilog -dump_ast1 -no_dump_ptr"),
        };
        let mut script = String::new();
        for file in &self.files {
            let dialect = if file.is_plain_verilog { "" } else { " -sv" };
            let includes = &self.include_flags;
            script += &format!(
                "{command} -defer -noblackbox{dialect}{includes} {}\n",
                file.copy
            );
        }
        script
    }

    fn run(&self, script: &str) -> Result<Log, Error> {
        let mut log = self.scratch.run_yosys(script, Some(self.folder))?;
        log.text = self.with_users_paths(log.text);
        Ok(log)
    }

    fn with_users_paths(&self, mut text: String) -> String {
        for (scratch_path, shown) in &self.aliases {
            text = text.replace(scratch_path, shown);
        }
        text
    }

    /// Settles each file's dialect, and lists the modules.
    fn parse(&mut self) -> Result<Modules, Error> {
        // The last file that was tried again as plain Verilog, and its error as SystemVerilog.
        let mut retried: Option<(usize, Message)> = None;
        loop {
            let dump = self.scratch.write("trees", "")?;
            let mut log = self.run(&self.reading_script(&dump))?;
            let modules = Modules::read(self.scratch)?;
            log.text += &self.with_users_paths(modules.error.clone());
            let Some(error) = log.error() else {
                return Ok(modules);
            };
            let failing = modules.files_started.saturating_sub(1);
            match retried {
                // The dialect that got further is the likelier one.
                Some((file, first)) if file == failing => {
                    let got_further = first.file == error.file && first.line < error.line;
                    return Err(if got_further { error } else { first }.refusal());
                }
                _ if !error.text.starts_with("syntax error") => return Err(error.refusal()),
                _ if self.files[failing].shown.ends_with(".sv") => return Err(error.refusal()),
                _ => {}
            }
            self.files[failing].is_plain_verilog = true;
            retried = Some((failing, error));
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| parent.is_dir());
    parent.unwrap_or(Path::new("."))
}

/// What the syntax trees show.
#[derive(Default)]
struct Modules {
    outlines: Vec<Outline>,
    /// The modules that another one instantiates.
    used: FxHashSet<String>,
    has_interfaces: bool,
    files_started: usize,
    /// Newer releases write a parser's error only here.
    error: String,
}

#[derive(Default)]
struct Outline {
    name: String,
    attributes: Vec<String>,
    parameters: Vec<String>,
}

impl Modules {
    /// A tree has a line for each node, such as `AST_CELLTYPE <a.v:3.1-3.5> str='\adder'`,
    /// indented by four spaces for a module and two more for each level inside it.
    fn read(scratch: &Scratch) -> Result<Self, Error> {
        let mut modules = Self::default();
        let mut is_in_module = false;
        for line in BufReader::new(scratch.open("trees")?).split(b'\n') {
            let line = line.map_err(failed)?;
            let line = text::decode(&line);
            let node = line.trim_start();
            let depth = line.len() - node.len();
            let name = || {
                let (_, rest) = node.split_once(" str='").unwrap_or_default();
                let (name, _) = rest.rsplit_once('\'').unwrap_or_default();
                let name = name.strip_prefix("$abstract").unwrap_or(name);
                name.strip_prefix('\\').unwrap_or(name).to_owned()
            };
            let kind = node.split(' ').next().unwrap_or_default();
            if depth == 4 && kind.starts_with("AST_") {
                is_in_module = kind == "AST_MODULE";
            }
            let current = modules.outlines.last_mut().filter(|_| is_in_module);
            match (kind, depth, current) {
                ("Parsing", 0, _) => modules.files_started += 1,
                (_, 0, _) if node.contains("ERROR: ") => modules.error = node.to_owned(),
                ("AST_INTERFACE", 4, _) => modules.has_interfaces = true,
                ("AST_MODULE", 4, _) => modules.outlines.push(Outline {
                    name: name(),
                    ..Outline::default()
                }),
                ("ATTR", 6, Some(module)) => module.attributes.push(node.to_owned()),
                ("AST_PARAMETER", 6, Some(module)) => module.parameters.push(name()),
                ("AST_CELLTYPE", _, Some(module)) if module.name != name() => {
                    modules.used.insert(name());
                }
                _ => {}
            }
        }
        Ok(modules)
    }

    fn choose_top(&self, asked: Option<&str>) -> Result<&Outline, Error> {
        let mut candidates = Vec::new();
        for module in &self.outlines {
            let has = |name: &str| module.attributes.contains(&format!("ATTR \\{name}:"));
            candidates.push(TopCandidate {
                name: &module.name,
                is_marked: has("top"),
                is_root: !self.used.contains(&module.name) && !has("blackbox"),
            });
        }
        let top = choose_top(&candidates, asked)?;
        let found = self.outlines.iter().find(|module| module.name == top);
        Ok(found.expect("the top is one of the candidates"))
    }
}

/// A module that holds `top` with these parameters, and connects nothing.
fn wrapper(top: &Outline, parameters: &[(String, String)]) -> Result<String, Error> {
    let mut settings = Vec::new();
    let mut seen = FxHashSet::default();
    for (name, value) in parameters {
        if !top.parameters.contains(name) {
            return Err(Error::new(format!(
                "module {} has no parameter {}; it has {}",
                quoted(&top.name),
                quoted(name),
                listed(top.parameters.iter().map(String::as_str))
            )));
        }
        if !seen.insert(name) {
            let name = quoted(name);
            return Err(Error::new(format!("parameter {name} is given twice")));
        }
        settings.push(format!(".{}({})", escaped(name)?, literal(name, value)?));
    }
    let settings = match settings[..] {
        [] => String::new(),
        _ => format!("#({})", settings.join(", ")),
    };
    let top = escaped(&top.name)?;
    Ok(format!(
        "module \\whorl$top ; {top} {settings} top (); endmodule\n"
    ))
}

/// A name as an escaped identifier, which only a space can end.
fn escaped(name: &str) -> Result<String, Error> {
    let upsets_preprocessor = ["`", "\"", "//", "/*"]
        .iter()
        .any(|text| name.contains(text));
    if upsets_preprocessor || name.contains(|c: char| c.is_whitespace() || c.is_control()) {
        let name = quoted(name);
        return Err(Error::new(format!(
            "the name {name} cannot be used; rename it"
        )));
    }
    Ok(format!("\\{name} "))
}

/// A parameter's value as one Verilog literal: a number, or a string if it stands in quotes.
fn literal(name: &str, value: &str) -> Result<String, Error> {
    let value = value.trim();
    if let Some(text) = value
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        let mut literal = String::from('"');
        for byte in text.bytes() {
            let _ = write!(literal, "\\{byte:03o}");
        }
        return Ok(literal + "\"");
    }
    let (sign, magnitude) = value.split_at(usize::from(value.starts_with('-')));
    let number = number_literal(magnitude).ok_or_else(|| {
        Error::new(format!(
            "parameter {} cannot be {}; give a number such as 16, 0xff or 8'hff, or text in \
             double quotes",
            quoted(name),
            quoted(value)
        ))
    })?;
    Ok(format!("{sign}{number}"))
}

fn number_literal(text: &str) -> Option<String> {
    let is_number = |digits: &str, radix| {
        digits.starts_with(|c: char| c.is_digit(radix))
            && digits.chars().all(|c| c == '_' || c.is_digit(radix))
    };
    if let Some((size, based)) = text.split_once('\'') {
        let based = based.strip_prefix(['s', 'S']).unwrap_or(based);
        let (base, digits) = based.split_at_checked(1)?;
        let radix = [2, 8, 10, 16]["bodh".find(&base.to_ascii_lowercase())?];
        let is_valid = (size.is_empty() || is_number(size, 10)) && is_number(digits, radix);
        return is_valid.then(|| text.to_owned());
    }
    if let Some((whole, fraction)) = text.split_once('.') {
        return (is_number(whole, 10) && is_number(fraction, 10)).then(|| text.to_owned());
    }
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    let value = num_bigint::BigUint::parse_bytes(digits.as_bytes(), radix)?;
    // A plain number is a signed integer of 32 bits, and here of more if it needs them.
    Some(format!("{}'sh{value:x}", (value.bits() + 1).max(32)))
}

/// The macros as a header. Each stays on its line.
fn defines(defines: &[(String, String)]) -> Result<String, Error> {
    let mut header = String::new();
    for (name, body) in defines {
        let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
        if !is_identifier {
            let name = quoted(name);
            return Err(Error::new(format!(
                "{name} cannot be defined; a macro's name has only letters, digits, `_` and `$`"
            )));
        }
        if body.contains(char::is_control) || body.contains("/*") || body.ends_with('\\') {
            let name = quoted(name);
            return Err(Error::new(format!(
                "macro {name} must be one line without a comment; define it in a file"
            )));
        }
        header += &format!("`define {name} {body}\n");
    }
    Ok(header)
}
