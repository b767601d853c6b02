//! Reading the input and writing the output.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use ptx_opt_syntax::MAX_FILE_BYTES;
use ptx_opt_syntax::text::printable;

use super::process;

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

pub fn is_stream(path: &Path) -> bool {
    path == Path::new(STANDARD_STREAM)
}

/// Whether it stands for a file that is already open.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it))
}

/// Whether it can be read again, and replaced.
pub fn is_regular(path: &Path) -> bool {
    path.is_file() && !is_descriptor(path)
}

/// What to call a path in a message.
pub fn describe(path: &Path, stream: &str) -> String {
    if is_stream(path) {
        stream.to_owned()
    } else {
        path.display().to_string().chars().map(printable).collect()
    }
}

/// A file is refused unread if it is too large, and a stream as soon as it is.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, u64) = match is_stream(path) {
        true => (Box::new(io::stdin()), 0),
        false => (Box::new(fs::File::open(path)?), fs::metadata(path)?.len()),
    };
    let (limit, mut bytes) = (MAX_FILE_BYTES as u64, Vec::new());
    if size <= limit {
        bytes.try_reserve_exact(size as usize)?;
        source.take(limit + 1).read_to_end(&mut bytes)?;
    }
    match size.max(bytes.len() as u64) <= limit {
        true => Ok(bytes),
        false => Err(io::Error::other("it is larger than the limit of 1 GiB")),
    }
}

/// Replaces a regular file whole or not at all. Anything else, such as a device or a pipe, is just written to.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let written = match fs::metadata(path) {
        _ if is_stream(path) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        // It may be being appended to.
        Ok(_) if is_descriptor(path) => {
            fs::File::options().append(true).open(path).and_then(|mut file| file.write_all(bytes))
        }
        Ok(existing) if existing.is_file() => {
            replace(&fs::canonicalize(path)?, bytes, Some(existing.permissions()))
        }
        Ok(_) => fs::write(path, bytes),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(_) if path.is_symlink() => write(&path.with_file_name(fs::read_link(path)?), bytes),
        Err(_) => replace(&std::path::absolute(path)?, bytes, None),
    };
    // A reader that stops early, as `head` does, has all that it wants.
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    // A signal waits until the file is whole.
    let _guard = process::guard(|| Ok(()), |()| None)?;
    // Made like any new file, so that the umask decides who may read it.
    let mut file =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |name| fs::File::create_new(name))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(path)?;
    Ok(())
}
