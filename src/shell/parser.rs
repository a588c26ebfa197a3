//! The one shell parser: a script's simple commands, and where each stands.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::word::Word;

/// How deep the syntax tree may be. Each `&&` of a chain adds a level.
const MAX_DEPTH: usize = 200;

#[derive(Debug, Default)]
pub struct Script {
    /// In the order in which they start, so a substitution comes before the command that holds it.
    pub commands: Vec<Command>,
    pub comments: Vec<Range<usize>>,
    /// The steps of `a && b | c && (d; e)`, or the whole if it has one step. Empty if `;`, `||` or `&` joins any.
    pub steps: Vec<Range<usize>>,
    /// Each stage of a pipeline but the last.
    pub piped: Vec<Stage>,
    /// What `if`, `elif`, `while` and `until` test.
    pub conditions: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Stage {
    /// Up to its `|`.
    pub range: Range<usize>,
    /// An index into [`Script::commands`].
    pub last_command: usize,
    /// Where the `|` before it is, if there is one.
    pub follows: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Each name with its value. An array has several, and so has the variable of a `for` loop.
    pub assignments: Vec<(String, Vec<Word>)>,
    /// The program and its arguments. Empty for a command that only assigns.
    pub words: Vec<Word>,
    /// Each operator, such as `2>`, and its target. That of `<<` is the here-document.
    pub redirections: Vec<(String, Word)>,
    /// Without the redirections at its end.
    pub range: Range<usize>,
    /// `|`, `&&`, `||` or `&`, after this command or after the group that it ends.
    pub followed_by: Option<String>,
    /// Outermost first.
    pub within: Vec<(Construct, Range<usize>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Construct {
    Pipeline,
    Negation,
    Substitution,
    Subshell,
    Function(String),
    Loop,
    /// `{ }`, `if` or `case`.
    Group,
}

impl Command {
    /// Empty where it only assigns.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| &word.text)
    }

    pub fn texts(&self) -> Vec<String> {
        self.words.iter().map(|word| word.text.clone()).collect()
    }

    pub fn is_piped(&self) -> bool {
        self.followed_by.as_deref() == Some("|")
    }

    pub fn is_within(&self, construct: &Construct) -> bool {
        self.within.iter().any(|(it, _)| it == construct)
    }

    /// The innermost function that it is part of.
    pub fn function(&self) -> Option<&str> {
        self.within
            .iter()
            .rev()
            .find_map(|(it, _)| if let Construct::Function(name) = it { Some(&**name) } else { None })
    }

    /// The `for f in a b` of a loop, which gives `f` each value in turn.
    pub fn is_loop_head(&self) -> bool {
        self.range.is_empty()
    }
}

/// `None` if `text` has a syntax error, is unfinished, or is nested too deeply.
pub fn parse(text: &str) -> Option<Script> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
    // The grammar ends a here-document only at a line's end.
    let text = &format!("{text}\n");
    let tree = parser.parse(text, None).filter(|tree| !tree.root_node().has_error())?;
    let mut walker = Walker { text, script: Script::default(), within: Vec::new(), joints: Vec::new() };
    walker.visit(tree.root_node(), 0)?;
    let Walker { mut script, joints, .. } = walker;
    if let [whole] = children(tree.root_node()).iter().filter(|node| node.is_named()).collect::<Vec<_>>()[..]
        && joints.iter().all(|joint| joint.kind() == "&&")
    {
        let starts = [whole.start_byte()].into_iter().chain(joints.iter().map(Node::end_byte));
        let ends = joints.iter().map(Node::start_byte).chain([whole.end_byte().min(text.len() - 1)]);
        script.steps = starts.zip(ends).map(|(start, end)| start..end).collect();
    }
    Some(script)
}

pub(super) fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

struct Walker<'a> {
    text: &'a str,
    script: Script,
    within: Vec<(Construct, Range<usize>)>,
    /// The `&&`, `||` and `&` at the top level. The grammar groups `a && b 2>&1 | c` wrongly, so we go by the tokens.
    joints: Vec<Node<'a>>,
}

impl<'a> Walker<'a> {
    fn visit(&mut self, node: Node<'a>, depth: usize) -> Option<()> {
        // The grammar lets the target of `a >` stand on the next line, where the shell sees an error.
        let lacks_a_target = node.kind() == "file_redirect" && self.text[node.byte_range()].contains(">\n");
        if depth >= MAX_DEPTH || lacks_a_target {
            return None;
        }
        let (first, outside) = (self.script.commands.len(), self.within.len());
        self.within.extend(self.construct(node));
        let (mut body, body_node) = (first..first, node.child_by_field_name("body"));
        for child in children(node) {
            let is_operator = !node.kind().ends_with("_expression") && node.kind() != "case_item";
            match child.kind() {
                "comment" => self.script.comments.push(child.byte_range()),
                "&&" | "||" | "&" | "|" | "|&" if is_operator => self.join(child),
                "do_group" if node.kind() == "for_statement" => self.assign_loop_variable(node),
                "then" | "do_group" if !node.kind().ends_with("for_statement") => {
                    self.script.conditions.push(node.start_byte()..child.start_byte())
                }
                _ => {}
            }
            self.visit(child, depth + 1)?;
            if body_node == Some(child) {
                body.end = self.script.commands.len();
            }
        }
        self.within.truncate(outside);
        let is_part = || node.parent().is_some_and(|it| it.kind().ends_with("command") || it.kind().starts_with("c_"));
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "test_command" => self.add(node, children(node)),
            "variable_assignment" if !is_part() => self.add(node, vec![node]),
            "redirected_statement" => self.redirect(node, body),
            _ => {}
        }
        Some(())
    }

    fn construct(&self, node: Node) -> Option<(Construct, Range<usize>)> {
        let construct = match node.kind() {
            "pipeline" => Construct::Pipeline,
            "negated_command" => Construct::Negation,
            "command_substitution" | "process_substitution" => Construct::Substitution,
            "subshell" => Construct::Subshell,
            "function_definition" => Construct::Function(self.field(node, "name")),
            "for_statement" | "c_style_for_statement" | "while_statement" => Construct::Loop,
            "compound_statement" | "if_statement" | "case_statement" => Construct::Group,
            _ => return None,
        };
        let with_redirections = node.parent().filter(|parent| parent.kind() == "redirected_statement");
        Some((construct, with_redirections.unwrap_or(node).byte_range()))
    }

    fn field(&self, node: Node, name: &str) -> String {
        node.child_by_field_name(name).map_or("", |field| &self.text[field.byte_range()]).to_owned()
    }

    fn words(&self, node: Node, field: &str) -> Vec<Word> {
        node.children_by_field_name(field, &mut node.walk()).flat_map(|child| Word::all_in(child, self.text)).collect()
    }

    fn join(&mut self, operator: Node<'a>) {
        let kind = if operator.kind() == "|&" { "|" } else { operator.kind() };
        if let Some(last) = self.script.commands.last_mut() {
            last.followed_by = Some(kind.into());
        }
        if kind == "|" {
            self.script.piped.extend(self.stage_before(operator.start_byte()));
        }
        if kind != "|" && self.within.iter().all(|(construct, _)| *construct == Construct::Pipeline) {
            self.joints.push(operator);
        }
    }

    fn stage_before(&self, pipe: usize) -> Option<Stage> {
        let is_closed = |range: &Range<usize>| range.end <= pipe;
        let is_in_a_word = |command: &Command| {
            command.within.iter().any(|(it, range)| *it == Construct::Substitution && is_closed(range))
        };
        let last_command = self.script.commands.iter().rposition(|command| !is_in_a_word(command))?;
        let command = &self.script.commands[last_command];
        let is_compound = |it: &Construct| matches!(it, Construct::Subshell | Construct::Loop | Construct::Group);
        let compound = command.within.iter().find(|(it, range)| is_compound(it) && is_closed(range));
        let start = compound.map_or(&command.range, |(_, range)| range).start;
        let before = self.text[..start].trim_end_matches([' ', '\t', '\n', '\\']);
        let is_pipe = |at: &usize| self.script.piped.iter().any(|stage| stage.range.end == *at);
        let follows = before.trim_end_matches('&').strip_suffix('|').map(str::len).filter(is_pipe);
        Some(Stage { range: start..pipe, last_command, follows })
    }

    fn assign_loop_variable(&mut self, node: Node) {
        let assignments = vec![(self.field(node, "variable"), self.words(node, "value"))];
        let range = node.start_byte()..node.start_byte();
        self.script.commands.push(Command { assignments, range, within: self.within.clone(), ..Command::default() });
    }

    fn add(&mut self, node: Node, parts: Vec<Node>) {
        let mut command = Command { range: node.byte_range(), within: self.within.clone(), ..Command::default() };
        for part in parts {
            match part.kind() {
                "variable_assignment" => {
                    command.assignments.push((self.field(part, "name"), self.words(part, "value")))
                }
                "file_redirect" | "herestring_redirect" => self.add_redirection(&mut command, part),
                "subshell" | "comment" => {}
                _ => command.words.extend(Word::all_in(part, self.text)),
            }
        }
        self.script.commands.push(command);
    }

    /// `body` says which commands the statement's body added.
    fn redirect(&mut self, statement: Node, body: Range<usize>) {
        // The grammar gives the redirection of `a && b > out` to both, where the shell gives it to `b`.
        let mut target = statement.child_by_field_name("body");
        while let Some(node) = target.filter(|node| matches!(node.kind(), "list" | "pipeline" | "negated_command")) {
            target = children(node).pop();
        }
        let start = target.map_or(usize::MAX, |node| node.start_byte());
        let mut commands = std::mem::take(&mut self.script.commands);
        for command in commands[body].iter_mut().filter(|command| command.range.start >= start) {
            let redirections = children(statement).into_iter().filter(|node| node.kind().ends_with("_redirect"));
            redirections.for_each(|node| self.add_redirection(command, node));
        }
        self.script.commands = commands;
    }

    fn add_redirection(&self, command: &mut Command, node: Node) {
        let parts = children(node);
        let Some(operator) = parts.iter().find(|part| !part.is_named()) else { return };
        let operator = self.text[node.start_byte()..operator.end_byte()].trim();
        if node.kind() == "heredoc_redirect" {
            command.words.extend(self.words(node, "argument"));
            for part in parts {
                match part.kind() {
                    "heredoc_body" => command
                        .redirections
                        .push(("<<".into(), Word::verbatim(&self.text[part.byte_range()], part.byte_range()))),
                    "file_redirect" => self.add_redirection(command, part),
                    _ => {}
                }
            }
            return;
        }
        // In `grep > out -r x`, all but the first word are arguments.
        let mut words = parts.into_iter().skip_while(Node::is_named).skip(1).flat_map(|it| Word::all_in(it, self.text));
        command.redirections.extend(words.next().map(|target| (operator.into(), target)));
        command.words.extend(words);
    }
}
