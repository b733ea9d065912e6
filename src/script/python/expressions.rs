//! Python's expressions.

use crate::error::{Error, Result};
use crate::limits;
use crate::script::eval::Object;
use crate::script::syntax::{
    Argument, Clause, Collection, FormatPart, FunctionDefinition, Node, Syntax,
};
use ruff_python_ast::{self as ast, Expr};
use std::collections::HashSet;
use std::rc::Rc;

use super::{Lowering, span};

impl Lowering {
    pub(super) fn node(&self, expr: &Expr) -> Result<Node> {
        Ok(match expr {
            Expr::NoneLiteral(_) | Expr::EllipsisLiteral(_) => Node::Literal(Object::None),
            Expr::BooleanLiteral(node) => Node::Literal(Object::Bool(node.value)),
            Expr::StringLiteral(node) => Node::Literal(node.value.to_str().into()),
            Expr::NumberLiteral(node) => Node::Literal(match &node.value {
                ast::Number::Int(int) => {
                    Object::Int(int.as_i64().ok_or_else(crate::script::eval::too_large)?)
                }
                ast::Number::Float(float) => Object::Float(*float),
                ast::Number::Complex { .. } => return Err(Error::unsupported("complex numbers")),
            }),
            Expr::FString(node) => self.f_string(node)?,
            Expr::Name(name) => {
                let name = Rc::<str>::from(name.id.as_str());
                self.names.borrow_mut().push(name.clone());
                Node::Name(name)
            }
            Expr::Attribute(node) => Node::Attribute(
                self.expr(&node.value)?,
                node.attr.as_str().into(),
                span(&node.attr),
            ),
            Expr::Subscript(node) => self.subscript(node)?,
            Expr::Call(node) => {
                Node::Call(self.expr(&node.func)?, self.arguments(&node.arguments)?)
            }
            Expr::UnaryOp(node) => Node::Unary(node.op.as_str(), self.expr(&node.operand)?),
            Expr::BinOp(node) => Node::Binary(
                self.expr(&node.left)?,
                vec![(node.op.as_str().into(), self.expr(&node.right)?)],
            ),
            Expr::Compare(node) => {
                let first = self.expr(node.first_operand())?;
                let operators = node.ops.iter().map(|op| op.as_str().into());
                Node::Binary(first, operators.zip(self.all(node.comparators())?).collect())
            }
            Expr::BoolOp(node) => self.and_or(node)?,
            Expr::If(node) => Node::If(
                self.expr(&node.test)?,
                self.expr(&node.body)?,
                Some(self.expr(&node.orelse)?),
            ),
            Expr::Named(node) => {
                let target = self.expr(&node.target)?;
                let assignment = Node::Assign(vec![target.clone()], self.expr(&node.value)?);
                Node::Block(vec![Syntax::new(assignment, span(node)), target])
            }
            Expr::Lambda(node) => self.lambda(node)?,
            Expr::List(node) => Node::Collection(Collection::List, self.items(&node.elts)?),
            Expr::Tuple(node) => Node::Collection(Collection::Tuple, self.items(&node.elts)?),
            Expr::Set(node) => Node::Collection(Collection::Set, self.items(&node.elts)?),
            Expr::Dict(node) => self.dict(node)?,
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(Collection::List, self.expr(elt)?, generators)?
            }
            Expr::SetComp(node) => {
                self.comprehension(Collection::Set, self.expr(&node.elt)?, &node.generators)?
            }
            Expr::DictComp(ast::ExprDictComp { key: Some(key), value, generators, .. }) => {
                self.comprehension(Collection::Dict, self.pair(key, value)?, generators)?
            }
            Expr::Yield(_) | Expr::YieldFrom(_) => return Err(Error::unsupported("`yield`")),
            Expr::BytesLiteral(_) => return Err(Error::unsupported("bytes")),
            _ => return Err(Error::unsupported("this kind of Python expression")),
        })
    }

    fn subscript(&self, subscript: &ast::ExprSubscript) -> Result<Node> {
        let owner = self.expr(&subscript.value)?;
        let Expr::Slice(slice) = &*subscript.slice else {
            return Ok(Node::Index(owner, self.expr(&subscript.slice)?));
        };
        let start = self.optional(slice.lower.as_deref())?;
        let end = self.optional(slice.upper.as_deref())?;
        let step = self.optional(slice.step.as_deref())?;
        Ok(Node::Slice(owner, [start, end, step]))
    }

    fn and_or(&self, chain: &ast::ExprBoolOp) -> Result<Node> {
        if chain.values.len() > limits::NESTING {
            return Err(limits::too_deep());
        }
        let link = |left, right| {
            Syntax::new(Node::Binary(left, vec![(chain.op.as_str().into(), right)]), span(chain))
        };
        Ok(Node::Block(self.all(&chain.values)?.into_iter().reduce(link).into_iter().collect()))
    }

    fn lambda(&self, lambda: &ast::ExprLambda) -> Result<Node> {
        let parameters = match &lambda.parameters {
            Some(parameters) => self.parameters(parameters)?,
            None => Vec::new(),
        };
        let function = self.function("<lambda>", parameters, || self.expr(&lambda.body))?;
        Ok(Node::Function(Rc::new(FunctionDefinition { yields_body: true, ..function })))
    }

    fn dict(&self, dict: &ast::ExprDict) -> Result<Node> {
        let item = |item: &ast::DictItem| match &item.key {
            Some(key) => self.pair(key, &item.value).map(Argument::Plain),
            None => self.expr(&item.value).map(Argument::SpreadNamed),
        };
        Ok(Node::Collection(Collection::Dict, dict.items.iter().map(item).collect::<Result<_>>()?))
    }

    fn items(&self, exprs: &[Expr]) -> Result<Vec<Argument>> {
        let item = |expr: &Expr| {
            if let Expr::Starred(node) = expr {
                self.expr(&node.value).map(Argument::Spread)
            } else {
                self.expr(expr).map(Argument::Plain)
            }
        };
        exprs.iter().map(item).collect()
    }

    fn pair(&self, key: &Expr, value: &Expr) -> Result<Syntax> {
        let items = vec![Argument::Plain(self.expr(key)?), Argument::Plain(self.expr(value)?)];
        Ok(Syntax::new(Node::Collection(Collection::Tuple, items), span(key).to(span(value))))
    }

    fn comprehension(
        &self,
        kind: Collection,
        element: Syntax,
        generators: &[ast::Comprehension],
    ) -> Result<Node> {
        let mut clauses = Vec::new();
        for generator in generators {
            clauses.push(Clause::For(self.expr(&generator.target)?, self.expr(&generator.iter)?));
            clauses.extend(self.all(&generator.ifs)?.into_iter().map(Clause::If));
        }
        Ok(Node::Comprehension(kind, element, clauses))
    }

    fn arguments(&self, arguments: &ast::Arguments) -> Result<Vec<Argument>> {
        let mut lowered = self.items(&arguments.args)?;
        let mut names = HashSet::new();
        for keyword in &arguments.keywords {
            let value = self.expr(&keyword.value)?;
            lowered.push(match &keyword.arg {
                Some(name) if names.insert(name.as_str()) => {
                    Argument::Named(name.as_str().into(), value)
                }
                Some(name) => {
                    let message = format!("keyword argument repeated: {name}");
                    return Err(Error::language("SyntaxError", message).at(span(keyword)));
                }
                None => Argument::SpreadNamed(value),
            });
        }
        Ok(lowered)
    }

    fn f_string(&self, string: &ast::ExprFString) -> Result<Node> {
        let mut parts = Vec::new();
        for part in &string.value {
            match part {
                ast::FStringPartRef::Literal(text) => {
                    parts.push(FormatPart::Text(text.value.to_string()));
                }
                ast::FStringPartRef::FString(inner) => parts.extend(self.format(&inner.elements)?),
            }
        }
        Ok(Node::Format(parts))
    }

    fn format(&self, elements: &ast::InterpolatedStringElements) -> Result<Vec<FormatPart>> {
        let mut parts = Vec::new();
        for element in elements {
            match element {
                ast::InterpolatedStringElement::Literal(text) => {
                    parts.push(FormatPart::Text(text.value.to_string()));
                }
                ast::InterpolatedStringElement::Interpolation(node) => {
                    parts.extend(
                        node.debug_text
                            .as_ref()
                            .map(|text| FormatPart::Text(text.as_str().to_owned())),
                    );
                    let as_repr = node.conversion.is_repr()
                        || node.debug_text.is_some()
                            && node.conversion.is_none()
                            && node.format_spec.is_none();
                    let spec = node
                        .format_spec
                        .as_ref()
                        .map_or(Ok(Vec::new()), |spec| self.format(&spec.elements))?;
                    parts.push(FormatPart::Value {
                        value: self.expr(&node.expression)?,
                        as_repr,
                        spec,
                    });
                }
            }
        }
        Ok(parts)
    }
}
