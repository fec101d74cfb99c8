//! Holds documents back until the rest of the input has been read, without holding them in memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use super::Document;
use super::waves::{BYTES_PER_WAVE, PIECES_PER_WAVE};
use crate::error::Error;
use crate::unpack;

const IN_MEMORY_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Spool {
    /// Each document, and how many of its bytes were moved to the file.
    documents: Vec<(Document, usize)>,
    in_memory: usize,
    file: Option<BufWriter<File>>,
}

impl Spool {
    pub(crate) fn push(&mut self, mut document: Document) -> Result<(), Error> {
        if self.file.is_none() && self.in_memory > IN_MEMORY_BYTES {
            self.file = Some(BufWriter::new(unpack::temporary_file()?));
        }
        let mut moved = Vec::new();
        if let Some(file) = &mut self.file {
            moved = std::mem::take(&mut document.bytes);
            file.write_all(&moved).map_err(Error::Temporary)?;
        }
        self.in_memory += document.bytes.capacity();
        self.documents.push((document, moved.len()));
        Ok(())
    }

    /// Gives the documents back in order, a wave at a time.
    pub(crate) fn drain(
        self,
        mut visit: impl FnMut(&[Document]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let reopen = |file: BufWriter<File>| -> io::Result<_> {
            let mut file = file.into_inner()?;
            file.rewind().map(|()| BufReader::new(file))
        };
        let mut file = self.file.map(reopen).transpose().map_err(Error::Temporary)?;
        let (mut wave, mut bytes) = (Vec::new(), 0);
        for (mut document, moved) in self.documents {
            if let Some(file) = file.as_mut().filter(|_| moved > 0) {
                document.bytes = vec![0; moved];
                file.read_exact(&mut document.bytes).map_err(Error::Temporary)?;
            }
            bytes += moved;
            wave.push(document);
            if wave.len() >= PIECES_PER_WAVE || bytes >= BYTES_PER_WAVE {
                visit(&std::mem::take(&mut wave))?;
                bytes = 0;
            }
        }
        visit(&wave)
    }
}
