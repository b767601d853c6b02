//! Attributes, and groups of them.

use super::Parser;
use crate::limits::checked_alignment;
use crate::llvm::words::{self, Form};
use crate::{AttributeSet, Attributes, Result, Setting, Type, TypeKind, quoted};

impl Parser<'_> {
    /// Those of a parameter, an argument or a result.
    pub(super) fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while self.attribute(&mut attributes)? {}
        Ok(attributes)
    }

    /// Reads one, if it is there.
    fn attribute(&mut self, attributes: &mut Attributes) -> Result<bool> {
        // A quoted label can follow a call.
        if self.text.peek() == b'"' {
            let mut ahead = self.text.clone();
            let name = ahead.lossy_string()?;
            if ahead.peek() == b':' {
                return Ok(false);
            }
            self.text = ahead;
            let text = self.text.eat("=").then(|| self.text.lossy_string()).transpose()?;
            attributes.push(name, Setting::Text(text.unwrap_or_default()));
            return Ok(true);
        }
        let Some((name, form)) = words::attribute(self.text.peek_word()).filter(|_| !self.text.is_at_label())
        else {
            return Ok(false);
        };
        self.text.advance(name.len());
        let setting = match form {
            Form::Plain | Form::Newer if self.text.peek() == b'(' => {
                let span = self.text.skip_brackets()?;
                let words = self.text.text(span);
                Setting::Words(String::from_utf8_lossy(&words[1..words.len() - 1]).into_owned())
            }
            Form::Plain | Form::Newer => Setting::Flag,
            _ => {
                let has_parentheses = self.text.eat("(");
                self.text.eat("=");
                let setting = self.argument_of(name, form)?;
                has_parentheses.then(|| self.text.expect(")")).transpose()?;
                setting
            }
        };
        attributes.push(name, setting);
        Ok(true)
    }

    fn argument_of(&mut self, name: &str, form: Form) -> Result<Setting> {
        match form {
            Form::Type => self.ty().map(Setting::Type),
            Form::Range => {
                let (place, ty) = (self.text.here(), self.ty()?);
                if !matches!(self.module.types[ty], TypeKind::Integer(_)) {
                    return Err(place.error("a range is of integers"));
                }
                let (start, end) = (self.literal(ty)?, self.second_bound(ty)?);
                // Of the ranges that end where they start, only the empty one is allowed.
                (start != end || start == 0)
                    .then_some(Setting::Range(ty, start, end))
                    .ok_or_else(|| place.error("a range cannot end where it starts"))
            }
            _ if name.starts_with("align") => self.alignment().map(Setting::Number),
            _ => self.text.count().map(Setting::Number),
        }
    }

    fn second_bound(&mut self, ty: Type) -> Result<u128> {
        self.text.expect(",").and_then(|()| self.literal(ty))
    }

    pub(super) fn alignment(&mut self) -> Result<u64> {
        let place = self.text.here();
        checked_alignment(self.text.count()?.into(), place)
    }

    /// Those of a function or a call. An `align` among them is the function's own.
    pub(super) fn function_attributes(&mut self) -> Result<AttributeSet> {
        let (start, mut own, mut groups) = (self.text.start(), Attributes::default(), Vec::new());
        loop {
            if self.text.peek() == b'#' && self.text.rest().get(1).is_some_and(u8::is_ascii_digit) {
                groups.push(self.group()?);
            } else if self.text.peek_word() == "align" || !self.attribute(&mut own)? {
                break;
            }
        }
        if own.0.is_empty() && groups.len() <= 1 {
            return Ok(groups.pop().unwrap_or_default());
        }
        let set = self.module.attribute_sets.push(own);
        groups.sort_unstable();
        groups.dedup();
        self.mergers.extend(groups.into_iter().map(|group| (set, group, self.text.since(start))));
        Ok(set)
    }

    /// One that is never defined is empty, as it is for LLVM.
    fn group(&mut self) -> Result<AttributeSet> {
        let number = self.text.expect("#").and_then(|()| self.text.count())?;
        Ok(*self
            .groups
            .entry(number)
            .or_insert_with(|| self.module.attribute_sets.push(Attributes::default())))
    }

    /// An unknown attribute is refused, since it need not be a hint.
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        let (set, mut attributes) =
            (self.text.expect_word("attributes").and_then(|()| self.group())?, Attributes::default());
        self.text.expect("=").and_then(|()| self.text.expect("{"))?;
        while !self.text.eat("}") {
            if !self.attribute(&mut attributes)? {
                let place = self.text.here();
                let word = self.text.word().ok_or_else(|| self.text.expected("an attribute or `}`"))?;
                return Err(place.unsupported(format!("the attribute {}", quoted(word))));
            }
        }
        self.module.attribute_sets[set] = attributes;
        Ok(())
    }
}
