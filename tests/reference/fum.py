"""FUM (Yuan et al., 2022), equation by equation."""

import math

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm

from tests.reference.backbones import conv4

KERNEL = 2


class Causal(nn.Module):
    """Eq. 8: step t sees steps t and t - dilation. [B, inputs, T] -> [B, outputs, T]."""

    def __init__(self, inputs, outputs, dilation):
        super().__init__()
        self.padding = (KERNEL - 1) * dilation
        self.conv = weight_norm(nn.Conv1d(inputs, outputs, KERNEL, dilation=dilation))

    def forward(self, x):
        return self.conv(F.pad(x, (self.padding, 0)))


class ForgetUpdateBlock(nn.Module):
    def __init__(self, width, filter_size, dilation, forget=True, update=True):
        super().__init__()
        self.forget = Causal(width, width, dilation) if forget else None
        self.content = Causal(width, filter_size, dilation) if update else None
        self.gate = Causal(width, filter_size, dilation) if update else None

    def forward(self, x):
        kept = x if self.forget is None else torch.sigmoid(self.forget(x)) * x  # Eq. 10
        if self.content is None:
            return kept
        new = torch.tanh(self.content(x)) * torch.sigmoid(self.gate(x))  # Eq. 11
        return torch.cat([kept, new], dim=1)


class FUM(nn.Module):
    """The options are the ablations of Tables 10, 12 and 15. The maps are `channels` × `area`."""

    def __init__(
        self,
        filter_sizes=(2, 2),
        forget=True,
        update=True,
        dimension=None,
        dilation=None,
        channels=64,
        area=25,
        pooled=False,
    ):
        super().__init__()
        self.pooled = pooled
        self.encoder = conv4()
        self.mapping = nn.Identity() if dimension is None else nn.Linear(area, dimension)
        width, blocks = 2 * (dimension or area), []
        for filter_size in filter_sizes:
            for i in range(math.ceil(math.log2(channels))):  # Algorithm 1
                blocks.append(ForgetUpdateBlock(width, filter_size, dilation or KERNEL**i, forget, update))
                width += filter_size if update else 0
        self.blocks = nn.Sequential(*blocks)
        prediction = nn.Linear(width, 1)
        nn.init.kaiming_normal_(prediction.weight)
        self.prediction = weight_norm(prediction)

    def head(self, support, queries):
        """support [N, K, c, h, w], queries [Q, c, h, w] -> logits [Q, N]."""
        ways, count = len(support), len(queries)
        classes = self.mapping(support.mean(dim=1).flatten(2))  # Eq. 5: [N, c, d]
        queries = self.mapping(queries.flatten(2))
        pairs = torch.cat(  # Eq. 6: [Q, N, c, 2d]
            [classes[None].expand(count, -1, -1, -1), queries[:, None].expand(-1, ways, -1, -1)], dim=3
        )
        sequences = pairs.flatten(0, 1).transpose(1, 2)  # the channels are Conv1d's time axis
        outputs = self.blocks(sequences)
        return self.prediction(outputs.mean(dim=2) if self.pooled else outputs[:, :, -1]).view(count, ways)


def loss(logits, labels):
    """Mean squared error between the similarities and the one-hot labels."""
    return F.mse_loss(torch.sigmoid(logits), F.one_hot(labels, logits.shape[1]).to(logits.dtype))
