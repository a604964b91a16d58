"""pinn"""
