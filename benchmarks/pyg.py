"""The peer: a reversible GNN in PyTorch Geometric with a CSR adjacency, given our weights."""

import warnings
from typing import Any

import jax
import numpy as np
import torch
from torch_geometric.nn import GroupAddRev, SAGEConv, TransformerConv

from gnf_jax.data.records import NodeData

warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")

_NAMES = {
    "sage": {"senders": "lin_l", "own": "lin_r"},
    "attention": {
        "queries": "lin_query",
        "keys": "lin_key",
        "values": "lin_value",
        "own": "lin_skip",
    },
}


class _Half(torch.nn.Module):
    def __init__(self, params: Any, layer: str, heads: int) -> None:
        super().__init__()
        width = len(params["LayerNorm_0"]["scale"])
        self.norm = torch.nn.LayerNorm(width)
        self.conv = (
            SAGEConv(width, width)
            if layer == "sage"
            else TransformerConv(width, width // heads, heads)
        )
        for ours, theirs in _NAMES[layer].items():
            _copy(params["layer"][ours], getattr(self.conv, theirs))

    def forward(self, x: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        return self.conv(self.norm(x).relu(), adjacency)


def _copy(params: Any, linear: Any) -> Any:
    linear.weight.data = torch.tensor(params["kernel"].T.copy())
    if "bias" in params:
        linear.bias.data = torch.tensor(params["bias"])
    return linear


class Trainer:
    def __init__(self, params: Any, rows: NodeData, layer: str, heads: int, gpu: bool) -> None:
        self.device = "cuda" if gpu else "cpu"
        encoder, head = (
            _copy(params[k], torch.nn.Linear(*params[k]["kernel"].shape))
            for k in ("encoder", "head")
        )
        couplings = [coupling["conditioner"] for _, coupling in sorted(params["stack"].items())]
        steps = [
            GroupAddRev(
                torch.nn.ModuleList(
                    _Half(jax.tree.map(lambda x, i=i: x[i], c), layer, heads) for c in couplings
                )
            )
            for i in range(len(jax.tree.leaves(couplings)[0]))
        ]
        self.layers = torch.nn.ModuleList([encoder, *steps, head]).to(self.device)
        self.optimizer = torch.optim.Adam(self.layers.parameters(), 1e-3, fused=True)
        self.features = torch.tensor(
            rows.features.toarray(), dtype=torch.float32, device=self.device
        )
        self.labels = torch.tensor(rows.labels, dtype=torch.long, device=self.device)
        parts = rows.graph.indptr.astype(int), rows.graph.indices.astype(int), rows.graph.data
        self.adjacency = torch.sparse_csr_tensor(*parts, rows.graph.shape, device=self.device)

    def _forward(self) -> torch.Tensor:
        h = self.layers[0](self.features)
        for step in self.layers[1:-1]:
            h = step(h, self.adjacency)
        return self.layers[-1](h.relu())

    def outputs(self) -> np.ndarray:
        return self._forward().detach().cpu().numpy()

    def train(self, steps: int) -> float:
        for _ in range(steps):
            self.optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(self._forward(), self.labels)
            loss.backward()
            self.optimizer.step()
        return loss.item()  # waits for the device
