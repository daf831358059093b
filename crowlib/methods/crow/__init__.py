"""CROW (Wen & Brbic, ICML 2024), in the paper's three steps.

1. `prototypes` clusters the target, and trains a prototype for each class and cluster.
2. `matching` decides which clusters belong to seen classes.
3. `finetune` trains the prototypes together on the `objective`; `blocks` also trains the
   backbone's tail.

`method` chains the steps in memory. The workflow runs each as a rule of its own.
"""
