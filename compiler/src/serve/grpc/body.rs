//! A request body that gives up a message only once it is whole and valid.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::Frame;
use tonic::Status;
use tonic::body::Body;

use super::frames::Frames;
use crate::{Object, TypeValidator};

pub(super) enum CheckedBody {
    Open {
        body: Body,
        frames: Frames,
        validator: TypeValidator,
    },
    /// An error has been given, and nothing more gets through.
    Ended,
}

type Next = Option<Result<Frame<Bytes>, Status>>;

impl CheckedBody {
    pub(super) fn new(body: Body, frames: Frames, validator: TypeValidator) -> Self {
        Self::Open { body, frames, validator }
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Next> {
        let (body, frames, validator) = match self {
            Self::Open { body, frames, validator } => (body, frames, validator),
            Self::Ended => return Poll::Ready(None),
        };
        let validate =
            |message: &[u8]| validator.create(Object::protobuf(message)).map_err(Status::from);
        loop {
            if !frames.is_empty()
                && let Some(frame) = frames.pop()?
            {
                validate(&frames.message(&frame)?)?;
                return Poll::Ready(Some(Ok(Frame::data(frame))));
            }
            let next = ready!(http_body::Body::poll_frame(Pin::new(&mut *body), cx)).transpose()?;
            match next.map(Frame::into_data) {
                Some(Ok(chunk)) => match frames.plain_message(&chunk) {
                    Some(message) => {
                        validate(message)?;
                        return Poll::Ready(Some(Ok(Frame::data(chunk))));
                    }
                    None => frames.push(chunk),
                },
                _ if !frames.is_empty() => {
                    Err(Status::internal("the request ends inside a message"))?
                }
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
    }
}

impl http_body::Body for CheckedBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next> {
        let next = ready!(self.poll_next(cx));
        if matches!(next, Some(Err(_))) {
            *self = Self::Ended;
        }
        Poll::Ready(next)
    }
}
