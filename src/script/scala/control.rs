//! Patterns, `match`, `for` and `try`.

use crate::error::Result;
use crate::script::eval::Object;
use crate::script::syntax::{Argument, Clause, Collection, Handler, Node, Syntax};
use tree_sitter::Node as Tree;

use super::Lowering;
use super::tree::{field, fields, parts, span};

impl Lowering<'_> {
    pub(super) fn pattern(&self, tree: Tree) -> Result<Syntax> {
        let node = match tree.kind() {
            "wildcard" => Node::Name("_".into()),
            "typed_pattern" => return self.pattern(field(tree, "pattern")?),
            "tuple_pattern" | "case_class_pattern" => {
                let items = if tree.kind() == "tuple_pattern" {
                    parts(tree)
                } else {
                    fields(tree, "pattern")
                };
                Node::Collection(
                    Collection::Tuple,
                    items
                        .into_iter()
                        .map(|item| self.pattern(item).map(Argument::Plain))
                        .collect::<Result<_>>()?,
                )
            }
            "identifier" if self.text(tree) == "None" => Node::Literal(Object::Option(None)),
            _ => return self.expr(tree),
        };
        Ok(Syntax::new(node, span(tree)))
    }

    pub(super) fn cases(&self, block: Tree) -> Result<Vec<(Syntax, Option<Syntax>, Syntax)>> {
        let case = |clause: Tree| {
            let guard = parts(clause)
                .into_iter()
                .find(|part| part.kind() == "guard")
                .map(|guard| self.expr_at(guard, "condition"))
                .transpose()?;
            Ok((
                self.pattern(field(clause, "pattern")?)?,
                guard,
                self.block(fields(clause, "body"), clause)?,
            ))
        };
        parts(block).into_iter().map(case).collect()
    }

    pub(super) fn for_loop(&self, tree: Tree) -> Result<Node> {
        let mut clauses = Vec::new();
        for enumerator in fields(tree, "enumerators").into_iter().flat_map(parts) {
            let (guards, generator): (Vec<_>, Vec<_>) =
                parts(enumerator).into_iter().partition(|part| part.kind() == "guard");
            if let [pattern, items] = generator[..] {
                clauses.push(Clause::For(self.pattern(pattern)?, self.expr(items)?));
            }
            for guard in guards {
                clauses.push(Clause::If(self.expr_at(guard, "condition")?));
            }
        }
        let body = self.expr_at(tree, "body")?;
        let yields = tree.children(&mut tree.walk()).any(|token| token.kind() == "yield");
        Ok(if yields {
            Node::Comprehension(Collection::List, body, clauses)
        } else {
            Node::For { clauses, body, otherwise: None }
        })
    }

    pub(super) fn try_block(&self, tree: Tree) -> Result<Node> {
        let clause = |kind: &str| parts(tree).into_iter().find(|part| part.kind() == kind);
        let handler = |case: Tree| {
            let (name, class) =
                self.text(field(case, "pattern")?).split_once(':').unwrap_or(("e", "Throwable"));
            let class = class.trim().rsplit('.').next().unwrap_or_default().to_owned();
            Ok(Handler {
                classes: vec![class],
                name: Some(name.trim().into()),
                body: self.block(fields(case, "body"), case)?,
            })
        };
        let handlers = clause("catch_clause")
            .into_iter()
            .flat_map(parts)
            .flat_map(parts)
            .map(handler)
            .collect::<Result<_>>()?;
        Ok(Node::Try {
            body: self.expr_at(tree, "body")?,
            handlers,
            otherwise: None,
            finally: clause("finally_clause").map(|body| self.expr(body)).transpose()?,
        })
    }
}
