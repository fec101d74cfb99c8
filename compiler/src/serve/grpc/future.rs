//! The layer's answer to a request: the inner service's, or a refusal that spares it the call.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use tonic::Status;

pin_project! {
    /// The future of [`Validate`](super::Validate).
    #[derive(Debug)]
    pub struct ResponseFuture<F> {
        // It is `None` for a method that has no rules.
        #[pin]
        pub(super) inner: Option<F>,
    }
}

impl<F, B: Default, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<http::Response<B>, E>>,
{
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        match self.project().inner.as_pin_mut() {
            Some(inner) => inner.poll(cx),
            None => {
                let refusal = Status::unimplemented("this method has no validation rules");
                Poll::Ready(Ok(refusal.into_http()))
            }
        }
    }
}
