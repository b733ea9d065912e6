//! Chains of infix operators, grouped by Scala's rules of precedence.

use crate::error::Result;
use crate::script::syntax::{Argument, Node, Syntax};
use tree_sitter::Node as Tree;

use super::Lowering;
use super::tree::{field, span};

/// How tightly an infix operator binds, from the loosest on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// Such as `+=`.
    Assignment,
    /// A method's name, as in `a to b`.
    Word,
    /// A symbol, by the place of its first character in `SYMBOLS`.
    Symbol(usize),
}

/// First characters, from the loosest on. Any other binds more tightly still.
const SYMBOLS: [&str; 8] = ["|", "^", "&", "=!", "<>", ":", "+-", "*/%"];

fn precedence(operator: &str) -> Precedence {
    let is_comparison = operator.starts_with('=') || ["<=", ">=", "!=", "!=="].contains(&operator);
    if operator.ends_with('=') && !is_comparison {
        return Precedence::Assignment;
    }
    if operator.starts_with(char::is_alphabetic) {
        return Precedence::Word;
    }
    let group =
        SYMBOLS.iter().position(|group| operator.starts_with(|first| group.contains(first)));
    Precedence::Symbol(group.unwrap_or(SYMBOLS.len()))
}

impl Lowering<'_> {
    /// The grammar gives all operators one precedence, so a chain is taken apart and grouped again.
    pub(super) fn infix(&self, tree: Tree) -> Result<Node> {
        fn flatten<'t>(tree: Tree<'t>, chain: &mut Vec<Tree<'t>>) -> Result<()> {
            if tree.kind() != "infix_expression" || chain.len() > crate::limits::NESTING {
                chain.push(tree);
                return Ok(());
            }
            stacker::maybe_grow(1 << 16, 1 << 20, || flatten(field(tree, "left")?, chain))?;
            chain.push(field(tree, "operator")?);
            flatten(field(tree, "right")?, chain)
        }
        let mut chain = Vec::new();
        flatten(tree, &mut chain)?;
        Ok(Node::Block(vec![self.grouped(&chain)?]))
    }

    /// Splits a chain of operands and operators at the operator that binds most loosely.
    fn grouped(&self, chain: &[Tree]) -> Result<Syntax> {
        let operators = (1..chain.len()).step_by(2).rev();
        // Of equals, the last one splits the chain, or the first if it ends with a colon.
        let from_right = |at: &usize| if self.text(chain[*at]).ends_with(':') { *at } else { 0 };
        let loosest =
            operators.min_by_key(|at| (precedence(self.text(chain[*at])), from_right(at)));
        let Some(at) = loosest else { return self.expr(chain[0]) };
        let operator = self.text(chain[at]);
        let whole = span(chain[0]).to(span(chain[chain.len() - 1]));
        let left = self.depth.deeper(whole, || self.grouped(&chain[..at]))?;
        let right = self.grouped(&chain[at + 1..])?;
        let node = match precedence(operator) {
            Precedence::Assignment => {
                let value =
                    Node::Binary(left, vec![(operator.trim_end_matches('=').into(), right)]);
                Node::Update(self.text(chain[0]).into(), Syntax::new(value, whole))
            }
            Precedence::Word => {
                let method = Node::Attribute(left, operator.into(), span(chain[at]));
                Node::Call(Syntax::new(method, whole), vec![Argument::Plain(right)])
            }
            Precedence::Symbol(_) => Node::Binary(left, vec![(operator.into(), right)]),
        };
        Ok(Syntax::new(node, whole))
    }
}
