"""Writes tests/data/splats.pt with PyTorch: two splats, one of them strided, and a call that must never be made."""

import os

import torch


class Trap:
    def __reduce__(self):
        return os.mkdir, ("trapped",)


corners = torch.tensor([[[-1, -1, 0], [1, -1, 0], [0, 1, 0]], [[-1, 1, -1], [0, -1, -1], [1, 1, -1]]]).float()
features = torch.linspace(-0.5, 0.5, 2 * 3 * 16).reshape(2, 3, 16).transpose(1, 2)
state = {
    "triangles_points": torch.nn.Parameter(corners),
    "sigma": torch.nn.Parameter(torch.tensor([[0.0], [-1.0]])),
    "active_sh_degree": 1,
    "features_dc": features[:, :1],
    "features_rest": features[:, 1:],
    "opacity": torch.nn.Parameter(torch.tensor([[0.0], [2.0]])),
    "note": Trap(),
}
torch.save(state, "tests/data/splats.pt")
