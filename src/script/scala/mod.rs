//! Scala, as typed into `spark-shell`, parsed by tree-sitter and lowered to `Syntax`.

mod control;
mod definitions;
mod literals;
mod operators;
mod tree;

use std::cell::RefCell;
use std::rc::Rc;

use tree_sitter::Node as Tree;

use self::definitions::imports;
use self::literals::{number, unquote};
use self::tree::{descendants, field, parse_tree, parts, refusal, span};
use crate::error::{Error, Result, Span};
use crate::script::TokenKind;
use crate::script::eval::Object;
use crate::script::syntax::{
    Argument, Collection, FunctionDefinition, Nesting, Node, Parameter, Syntax,
};

pub(super) fn parse(source: &str) -> Result<Syntax> {
    let tree =
        parse_tree(source).ok_or_else(|| Error::language("SyntaxError", "this is not Scala"))?;
    let broken = descendants(tree.root_node(), |tree| tree.has_error())
        .into_iter()
        .rfind(|tree| tree.is_error() || tree.is_missing());
    if let Some(broken) = broken {
        let message = if broken.is_missing() {
            format!("expected `{}`", broken.kind())
        } else {
            "this is not valid Scala".to_owned()
        };
        return Err(Error::language("SyntaxError", message).at(span(broken)));
    }
    Lowering { source, depth: Nesting::default(), placeholders: RefCell::default() }
        .expr(tree.root_node())
}

pub(super) fn tokens(source: &str) -> Vec<(Span, TokenKind)> {
    let kind = |tree: Tree| match tree.kind() {
        "comment" | "block_comment" => Some(TokenKind::Comment),
        "string" | "interpolated_string" | "character_literal" => Some(TokenKind::Text),
        "integer_literal" | "floating_point_literal" | "boolean_literal" | "null_literal" => {
            Some(TokenKind::Constant)
        }
        word => (!tree.is_named() && word.chars().all(char::is_alphabetic))
            .then_some(TokenKind::Keyword),
    };
    let colour = |tree: tree_sitter::Tree| {
        descendants(tree.root_node(), |tree| kind(tree).is_none())
            .into_iter()
            .filter_map(|tree| Some((span(tree), kind(tree)?)))
            .collect()
    };
    parse_tree(source).map_or_default(colour)
}

struct Lowering<'a> {
    source: &'a str,
    depth: Nesting,
    /// The parameters that each `_` of the argument being lowered stands for.
    placeholders: RefCell<Vec<Parameter>>,
}

impl Lowering<'_> {
    fn text(&self, tree: Tree) -> &str {
        self.source[tree.byte_range()].trim_matches('`')
    }

    fn expr(&self, tree: Tree) -> Result<Syntax> {
        self.depth.deeper(span(tree), || Ok(Syntax::new(self.node(tree)?, span(tree))))
    }

    /// Lowers the field of `tree` that has this name.
    fn expr_at(&self, tree: Tree, name: &str) -> Result<Syntax> {
        self.expr(field(tree, name)?)
    }

    fn optional(&self, tree: Option<Tree>) -> Result<Option<Syntax>> {
        tree.map(|tree| self.expr(tree)).transpose()
    }

    fn block(&self, trees: Vec<Tree>, whole: Tree) -> Result<Syntax> {
        Ok(Syntax::new(
            Node::Block(trees.into_iter().map(|tree| self.expr(tree)).collect::<Result<_>>()?),
            span(whole),
        ))
    }

    fn function(name: &str, parameters: Vec<Parameter>, body: Syntax) -> Node {
        Node::Function(Rc::new(FunctionDefinition {
            name: name.into(),
            parameters,
            body,
            yields_body: true,
            mentions: Vec::new(),
        }))
    }

    fn node(&self, tree: Tree) -> Result<Node> {
        let here = |node| Syntax::new(node, span(tree));
        let text = self.text(tree);
        Ok(match tree.kind() {
            "compilation_unit" | "parenthesized_expression" | "finally_clause" => {
                Node::Block(vec![self.block(parts(tree), tree)?])
            }
            "block" | "indented_block" => Node::Scoped(self.block(parts(tree), tree)?),
            "identifier" | "operator_identifier" => Node::Name(text.into()),
            "wildcard" => {
                let name = format!("_{}", tree.start_byte());
                self.placeholders.borrow_mut().push(Parameter::plain(&name));
                Node::Name(name.into())
            }
            "null_literal" | "unit" | "package_clause" => Node::Literal(Object::None),
            "boolean_literal" => Node::Literal(Object::Bool(text == "true")),
            "integer_literal" | "floating_point_literal" => {
                Node::Literal(number(&text.replace('_', "")).ok_or_else(|| refusal(tree))?)
            }
            "string" | "character_literal" => Node::Literal(unquote(text).as_str().into()),
            "quote_expression" => Node::Block(vec![Syntax::builtin(
                "functions.col",
                vec![here(Node::Literal(text[1..].into()))],
                span(tree),
            )]),
            "interpolated_string_expression" => self.interpolated(tree)?,
            "tuple_expression" => self.tuple(tree)?,
            "val_definition" | "var_definition" => Node::Assign(
                vec![self.pattern(field(tree, "pattern")?)?],
                self.expr_at(tree, "value")?,
            ),
            "assignment_expression" => {
                Node::Update(self.text(field(tree, "left")?).into(), self.expr_at(tree, "right")?)
            }
            "field_expression" => self.member(field(tree, "value")?, field(tree, "field")?)?,
            "postfix_expression" => self.member(parts(tree)[0], parts(tree)[1])?,
            "generic_function"
                if self.text(field(tree, "function")?).strip_suffix(".as").is_some() =>
            {
                return Err(Error::unsupported("typed Datasets"));
            }
            "generic_function" => self.node(field(tree, "function")?)?,
            "ascription_expression" => self.node(parts(tree)[0])?,
            "call_expression" => Node::Call(
                self.expr_at(tree, "function")?,
                self.arguments(field(tree, "arguments")?)?,
            ),
            "instance_expression" => self.instance(tree)?,
            "prefix_expression" => Node::Unary(
                ["!", "-", "+", "~"].into_iter().find(|sign| text.starts_with(sign)).unwrap_or("+"),
                self.expr(parts(tree)[0])?,
            ),
            "infix_expression" => self.infix(tree)?,
            "if_expression" => Node::If(
                self.expr_at(tree, "condition")?,
                self.expr_at(tree, "consequence")?,
                self.optional(tree.child_by_field_name("alternative"))?,
            ),
            "while_expression" => Node::While {
                condition: self.expr_at(tree, "condition")?,
                body: self.expr_at(tree, "body")?,
                otherwise: None,
            },
            "for_expression" => self.for_loop(tree)?,
            "match_expression" => {
                Node::Match(self.expr_at(tree, "value")?, self.cases(field(tree, "body")?)?)
            }
            "case_block" => Self::function(
                "<lambda>",
                vec![Parameter::plain("<case>")],
                here(Node::Match(here(Node::Name("<case>".into())), self.cases(tree)?)),
            ),
            "lambda_expression" => self.lambda(tree)?,
            "function_definition" => self.define_function(tree)?,
            "class_definition" if text.starts_with("case") => self.define_case_class(tree)?,
            "object_definition" => self.application(tree)?,
            "try_expression" => self.try_block(tree)?,
            "throw_expression" => Node::Raise(Some(self.expr(parts(tree)[0])?)),
            "return_expression" => Node::Return(self.optional(parts(tree).first().copied())?),
            "import_declaration" => Node::Block(imports(text).into_iter().map(here).collect()),
            _ => return Err(refusal(tree)),
        })
    }

    fn member(&self, owner: Tree, name: Tree) -> Result<Node> {
        Ok(Node::Attribute(self.expr(owner)?, self.text(name).into(), span(name)))
    }

    fn tuple(&self, tree: Tree) -> Result<Node> {
        let items = parts(tree).into_iter().map(|item| self.expr(item).map(Argument::Plain));
        Ok(Node::Collection(Collection::Tuple, items.collect::<Result<_>>()?))
    }

    /// `new a.b.C(x)` is `C(x)`.
    fn instance(&self, tree: Tree) -> Result<Node> {
        let class = self.text(parts(tree)[0]).rsplit('.').next().unwrap_or_default();
        let arguments = match tree.child_by_field_name("arguments") {
            Some(list) => self.arguments(list)?,
            None => Vec::new(),
        };
        Ok(Node::Call(Syntax::new(Node::Name(class.into()), span(tree)), arguments))
    }

    fn arguments(&self, tree: Tree) -> Result<Vec<Argument>> {
        let argument = |tree: Tree| {
            let is_spread = self.text(tree).replace(' ', "").ends_with(":_*");
            Ok(match tree.kind() {
                "assignment_expression" => Argument::Named(
                    self.text(field(tree, "left")?).into(),
                    self.expr_at(tree, "right")?,
                ),
                "vararg" | "ascription_expression" if is_spread => {
                    Argument::Spread(self.expr(parts(tree)[0])?)
                }
                // A lone `_` belongs to the call around it: `f(_)` is `x => f(x)`.
                "wildcard" => Argument::Plain(self.expr(tree)?),
                _ => {
                    let outer = self.placeholders.take();
                    let body = self.expr(tree)?;
                    let placeholders = self.placeholders.replace(outer);
                    Argument::Plain(if placeholders.is_empty() {
                        body
                    } else {
                        Syntax::new(Self::function("<lambda>", placeholders, body), span(tree))
                    })
                }
            })
        };
        if tree.kind() == "arguments" { parts(tree) } else { vec![tree] }
            .into_iter()
            .map(argument)
            .collect()
    }
}
